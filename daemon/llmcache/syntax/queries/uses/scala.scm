(identifier) @use
(type_identifier) @field
(field_expression value: (_) @receiver field: (identifier) @member)
(stable_type_identifier . (_) @receiver (type_identifier) @member)
(call_expression function: [(identifier) @call (field_expression field: (_) @call)])
(generic_function function: [(identifier) @call (field_expression field: (_) @call)])
(infix_expression left: (_) @receiver operator: (identifier) @member @call)
(instance_expression (type_identifier) @call)
(arguments (assignment_expression left: (identifier) @key))
[(import_declaration) (package_identifier)] @importing

[(function_definition) (function_declaration) (lambda_expression) (block) (case_clause) (for_expression)] @scope
(template_body) @scope.module
(parameter name: (_) @bind type: (_) @type)
(class_parameter name: (_) @write)
(binding name: (_) @bind)
(lambda_expression parameters: (identifier) @bind)
(val_definition pattern: (identifier) @bind type: (_)? @type)
(var_definition pattern: (identifier) @bind type: (_)? @type)
(typed_pattern pattern: (identifier) @bind type: (_) @type)
([(tuple_pattern (identifier) @bind) (case_class_pattern pattern: (identifier) @bind)
  (case_clause pattern: (identifier) @bind) (enumerator . (identifier) @bind)]
 (#match? @bind "^[a-z_]"))
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])

(call_expression function: (_) @from (#set! steps call)) @value
(instance_expression . (_) @type) @value
(val_definition pattern: (_) @value value: (_) @from)
