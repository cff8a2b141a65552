(identifier) @use
(dot_index_expression table: (_) @receiver field: (_) @member)
(method_index_expression table: (_) @receiver method: (_) @member)
(function_call name: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(field . name: (identifier) @key)

[(function_declaration) (function_definition) (for_statement)] @scope
[(do_statement body: (_) @scope) (while_statement body: (_) @scope) (repeat_statement) @scope
 (if_statement consequence: (_) @scope) (elseif_statement consequence: (_) @scope) (else_statement body: (_) @scope)]
(parameters (identifier) @bind)
(variable_declaration [(variable_list (identifier) @bind) (_ (variable_list (identifier) @bind))]) @declaration
(for_generic_clause (variable_list (identifier) @bind)) @declaration
(for_numeric_clause name: (_) @bind)
(assignment_statement (variable_list [(identifier) @write (dot_index_expression field: (_) @write)]))

(assignment_statement (variable_list . (_) @value) (expression_list . (_) @from))
((function_call name: (identifier) @require arguments: (arguments . (string) @module)) @value (#eq? @require "require"))
((function_call name: (identifier) @set arguments: (arguments (identifier) @type .)) @value (#eq? @set "setmetatable"))
(return_statement "return" @return (expression_list . (_) @from))
(parenthesized_expression (_) @from) @value
(binary_expression "or" right: (_) @from (#set! steps probably)) @value
