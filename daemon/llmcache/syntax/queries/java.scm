(class_declaration name: (_) @name (#set! kind class)) @definition
(record_declaration name: (_) @name (#set! kind class) (#set! keyword record)) @definition
(interface_declaration name: (_) @name (#set! kind interface)) @definition
(annotation_type_declaration name: (_) @name (#set! kind interface) (#set! keyword "@interface")) @definition
(enum_declaration name: (_) @name (#set! kind enum)) @definition
(method_declaration type: (_) @returns name: (_) @name (#set! kind method)) @definition
(annotation_type_element_declaration type: (_) @returns name: (_) @name (#set! kind method)) @definition
(constructor_declaration name: (_) @name (#set! kind method)) @definition
(compact_constructor_declaration name: (_) @name (#set! kind method)) @definition
(field_declaration
  (modifiers) @modifiers declarator: (variable_declarator name: (_) @name)
  (#match? @modifiers "static\\s+final|final\\s+static") (#not-eq? @name "serialVersionUID")
  (#set! kind constant)) @definition
(constant_declaration declarator: (variable_declarator name: (_) @name) (#set! kind constant)) @definition

(import_declaration [(scoped_identifier) (identifier)] @import (asterisk)? @import (#set! paths "."))
