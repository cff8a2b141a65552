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

(public_field_definition
  name: [(property_identifier) (private_property_identifier) (string)] @name type: (_)? @type
  (#set! kind field)) @definition
([(required_parameter [(accessibility_modifier) (override_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type)
  (optional_parameter [(accessibility_modifier) (override_modifier) "readonly"] pattern: (identifier) @name type: (_)? @type)]
 @definition (#set! kind field) (#set! in_method))
(interface_body
  (property_signature name: [(property_identifier) (string)] @name type: (_)? @type) @definition (#set! kind field))
([(type_alias_declaration
    value: [(object_type (property_signature name: [(property_identifier) (string)] @name type: (_)? @type) @definition)
            (generic_type (type_arguments
              (object_type (property_signature name: (property_identifier) @name type: (_)? @type) @definition)))])
  (intersection_type (object_type (property_signature name: (property_identifier) @name type: (_)? @type) @definition))
  (union_type (object_type (property_signature name: (property_identifier) @name type: (_)? @type) @definition))]
 (#set! kind field))
(enum_body [name: (_) @name @definition (enum_assignment name: (_) @name) @definition] (#set! kind field))

(variable_declarator name: (identifier) @describes type: (_) @type)
(type_alias_declaration name: (_) @describes value: (_) @type (#not-match? @type "(?s)^\\{.*\\}$"))
; The methods of an object that has a declared type.
(variable_declarator
  type: (type_annotation [(type_identifier) (nested_type_identifier) (generic_type)] @bases)
  value: (object [(method_definition name: (_) @describes) (pair key: (_) @describes)]))
([(satisfies_expression (object [(method_definition name: (_) @describes) (pair key: (_) @describes)])
    [(type_identifier) (nested_type_identifier) (generic_type)] @bases)
  (as_expression (object [(method_definition name: (_) @describes) (pair key: (_) @describes)])
    [(type_identifier) (nested_type_identifier) (generic_type)] @bases)])

(export_statement "=" (identifier) @import @import.name (#set! module) (#set! alias default))
(import_require_clause (identifier) @import.alias source: (_) @import)
