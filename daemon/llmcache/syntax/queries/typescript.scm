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

; Uses
(type_identifier) @field
(nested_type_identifier module: (_) @receiver name: (_) @member)
(nested_identifier object: (_) @receiver property: (_) @member)
(public_field_definition name: (_) @write @property type: (_)? @type)
(public_field_definition name: (_) @write value: (new_expression constructor: (_) @constructor))
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @property)
(property_signature name: (_) @write)
(enum_body name: (_) @write)
(enum_assignment name: (_) @write)

[(function_signature) (method_signature) (abstract_method_signature) (call_signature) (construct_signature)
 (function_type) (constructor_type) (index_signature)] @scope
(internal_module body: (_) @scope.module)
(index_signature name: (_) @bind)
(required_parameter pattern: (identifier) @bind type: (_)? @type)
(optional_parameter pattern: (identifier) @bind type: (_)? @type)
(variable_declarator name: (identifier) @bind type: (_) @type)
