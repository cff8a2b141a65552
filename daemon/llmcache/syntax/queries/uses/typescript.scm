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
