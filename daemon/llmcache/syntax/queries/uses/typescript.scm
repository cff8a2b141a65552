(type_identifier) @field
(nested_type_identifier module: (_) @receiver name: (_) @member)
(nested_identifier object: (_) @receiver property: (_) @member)
(public_field_definition name: (_) @write value: (_)? @from)
(property_signature name: (_) @write)
(enum_body name: (_) @write)
(enum_assignment name: (_) @write)

[(function_signature) (method_signature) (abstract_method_signature) (call_signature) (construct_signature)
 (function_type) (constructor_type) (index_signature)] @scope
(internal_module body: (_) @scope.module)
(index_signature name: (_) @bind)
(required_parameter pattern: (identifier) @bind)
(optional_parameter pattern: (identifier) @bind)

(required_parameter pattern: (_) @value type: (_) @type)
(required_parameter pattern: (_) @value value: (_) @from)
(optional_parameter pattern: (_) @value type: (_) @type)
(variable_declarator name: (_) @value type: (_) @type)
(non_null_expression (_) @from) @value
(satisfies_expression . (_) @from) @value
(as_expression "as" (_) @type) @value
(as_expression . (_) @from "const") @value
(call_expression function: (_) @call type_arguments: (_) @type_arguments)
(new_expression constructor: (_) @call type_arguments: (_) @type_arguments)
