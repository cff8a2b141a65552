(name) @field
(variable_name) @use
[(member_access_expression object: (_) @receiver name: (name) @member)
 (nullsafe_member_access_expression object: (_) @receiver name: (name) @member)
 (member_call_expression object: (_) @receiver name: (name) @member @call)
 (nullsafe_member_call_expression object: (_) @receiver name: (name) @member @call)
 (scoped_call_expression scope: (_) @receiver name: (name) @member @call)
 (class_constant_access_expression . (_) @receiver (name) @member .)]
(function_call_expression function: [(name) @call (qualified_name (name) @call)])
(object_creation_expression [(name) @call (qualified_name (name) @call)])
(argument name: (_) @key)
[(namespace_use_declaration) (namespace_definition !body)] @importing

[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @scope
(simple_parameter type: (_)? @type name: (_) @bind)
(property_promotion_parameter type: (_)? @type name: (_) @bind)
(variadic_parameter name: (_) @bind)
(assignment_expression left: [(variable_name) @bind (member_access_expression name: (name) @write)])
(foreach_statement "as" [(variable_name) @bind (pair (variable_name) @bind)])
(catch_clause type: (_) @type name: (_) @bind)

(function_call_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(member_call_expression name: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(scoped_call_expression name: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(object_creation_expression [(name) (qualified_name)] @type) @value
(assignment_expression left: (_) @value right: (_) @from)
(parenthesized_expression (_) @from) @value
