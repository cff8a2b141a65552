(identifier) @use
[(constant) (instance_variable) (class_variable)] @field
(call receiver: (_) @receiver method: (identifier) @member)
(call method: (identifier) @call @field)
(scope_resolution scope: (_) @receiver name: (_) @member)
(pair key: (hash_key_symbol) @key)

[(method) (singleton_method) (block) (do_block) (lambda)] @scope
(method_parameters (identifier) @bind)
(block_parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(destructured_parameter (identifier) @bind)
[(optional_parameter name: (_) @bind) (keyword_parameter name: (_) @bind) (splat_parameter name: (_) @bind)
 (hash_splat_parameter name: (_) @bind) (block_parameter name: (_) @bind)]
(assignment left: [(identifier) @bind (instance_variable) @write (call method: (_) @write)])
(operator_assignment left: [(identifier) @bind (instance_variable) @write])
(left_assignment_list (identifier) @bind)
(exception_variable (identifier) @bind)
(for pattern: (identifier) @bind)

(call method: (_) @from arguments: (_) (#set! steps call)) @value
(call receiver: [(constant) (scope_resolution)] @type method: (_) @new (#eq? @new "new")) @value
(assignment left: (_) @value right: (_) @from)
