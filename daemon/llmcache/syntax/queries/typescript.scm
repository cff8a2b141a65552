(abstract_class_declaration name: (_) @name (#set! kind class)) @definition
(interface_declaration name: (_) @name (#set! kind interface)) @definition
(enum_declaration name: (_) @name (#set! kind enum)) @definition
(type_alias_declaration name: (_) @name "=" @body (#set! kind type)) @definition
(internal_module name: (_) @name (#set! kind module) (#set! keyword namespace)) @definition
(module name: (_) @name (#set! kind module)) @definition

(function_signature name: (_) @name (#set! kind function)) @definition
(method_signature name: (_) @name (#set! kind method)) @definition
(abstract_method_signature name: (_) @name (#set! kind method)) @definition
(public_field_definition
  name: (_) @name value: [(arrow_function) (function_expression) (generator_function)] @value
  (#set! kind method)) @definition
(variable_declarator
  name: (identifier) @name value: (_ (type_arguments) (arrow_function) @value) (#set! kind function)) @definition
(ambient_declaration (_ (variable_declarator name: (identifier) @name) @definition) (#set! kind constant))

(export_statement "=" (identifier) @import @import.name (#set! module) (#set! alias default))
(import_require_clause (identifier) @import.alias source: (_) @import)
