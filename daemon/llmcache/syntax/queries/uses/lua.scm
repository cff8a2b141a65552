(identifier) @use
(dot_index_expression table: (_) @receiver field: (_) @member)
(method_index_expression table: (_) @receiver method: (_) @member @call)
(function_call name: [(identifier) @call (dot_index_expression field: (_) @call)])
(field . name: (identifier) @key)

[(function_declaration) (function_definition) (for_statement)] @scope
(parameters (identifier) @bind)
(variable_declaration [(variable_list (identifier) @bind) (_ (variable_list (identifier) @bind))]) @declaration
(for_generic_clause (variable_list (identifier) @bind))
(for_numeric_clause name: (_) @bind)
(assignment_statement (variable_list [(identifier) @write (dot_index_expression field: (_) @write)]))

(function_call name: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(assignment_statement (variable_list . (_) @value) (expression_list . (_) @from))
