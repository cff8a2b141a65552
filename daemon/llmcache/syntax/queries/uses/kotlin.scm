(identifier) @use
(user_type (identifier) @field)
(navigation_expression . (_) @receiver (identifier) @member .)
(call_expression . [(identifier) @call (navigation_expression (identifier) @call .)])
(value_argument . (identifier) @key . "=")
[(import) (package_header)] @importing

[(function_declaration) (secondary_constructor) (anonymous_function) (lambda_literal) (block) (for_statement)
 (catch_block)] @scope
(class_body) @scope.module
(parameter (identifier) @bind . (_) @type)
(variable_declaration (identifier) @bind (_)? @type)
(catch_block (identifier) @bind . (_) @type)
(class_parameter (identifier) @write . ":")
(assignment left: [(identifier) @write (navigation_expression (identifier) @write .)])

(call_expression . (_) @from (#set! steps call)) @value
(property_declaration (variable_declaration . (identifier) @value) "=" . (_) @from)
