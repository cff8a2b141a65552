(class_declaration name: (_) @name (#set! kind class)) @definition
(record_declaration name: (_) @name (#set! kind class) (#set! keyword record)) @definition
(interface_declaration name: (_) @name (#set! kind interface)) @definition
(annotation_type_declaration name: (_) @name (#set! kind interface) (#set! keyword "@interface")) @definition
(enum_declaration name: (_) @name (#set! kind enum)) @definition
(method_declaration type_parameters: (_)? @generics type: (_) @returns name: (_) @name (#set! kind method)) @definition
(annotation_type_element_declaration type: (_) @returns name: (_) @name (#set! kind method)) @definition
(constructor_declaration type_parameters: (_)? @generics name: (_) @name (#set! kind method)) @definition
(compact_constructor_declaration name: (_) @name (#set! kind method)) @definition
(field_declaration
  (modifiers) @modifiers type: (_) @type declarator: (variable_declarator name: (_) @name)
  (#match? @modifiers "static\\s+final|final\\s+static") (#not-eq? @name "serialVersionUID")
  (#set! kind constant)) @definition
(constant_declaration
  type: (_) @type declarator: (variable_declarator name: (_) @name) (#set! kind constant)) @definition
(field_declaration
  type: (_) @type declarator: (variable_declarator name: (_) @name)
  (#not-eq? @name "serialVersionUID") (#set! kind field)) @definition
(record_declaration
  parameters: (_ [(formal_parameter type: (_) @type name: (_) @name)
                  (spread_parameter (variable_declarator name: (_) @name))] @definition)
  (#set! kind field))
(enum_constant name: (_) @name (#set! kind field)) @definition

(object_creation_expression type: (_) @bases (class_body (method_declaration name: (_) @describes)))
(enum_declaration name: (_) @bases body: (_ (enum_constant body: (_ (method_declaration name: (_) @describes)))))

(import_declaration [(scoped_identifier) (identifier)] @import (asterisk)? @import (#set! paths "."))

([(annotation) (marker_annotation)] @name
 (#match? @name "^@(\\w+Mapping|Path|GET|POST|PUT|PATCH|DELETE)\\b")
 (#set! narrow "(?=(?s:.*?)(?P<method>@(?:Get|Post|Put|Patch|Delete)Mapping|@[A-Z]+$|method\\s*=\\s*(?:[\\[{][^\\]}]*|[\\w.]+))|)@(?P<name>(?:Request|Get|Post|Put|Patch|Delete)Mapping|Path|[A-Z]+)\\b(?:\\((?:[^()]*?\\b(?:value|path)\\s*=)?[\\s\\[{]*\"(?P<path>[^\"]*))?")
 (#set! decorates))
