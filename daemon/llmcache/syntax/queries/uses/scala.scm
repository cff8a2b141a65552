(identifier) @use
(type_identifier) @field
(field_expression value: (_) @receiver field: (identifier) @member)
(stable_identifier . (_) @receiver (identifier) @member)
(stable_type_identifier . (_) @receiver (type_identifier) @member)
(call_expression function: [(identifier) @call (field_expression field: (_) @call)])
(call_expression function: (_) @from arguments: (arguments) @arguments (#not-match? @arguments "\\*\\s*\\)$"))
(generic_function function: (_) @from type_arguments: (_) @type_arguments) @value
(infix_expression left: (_) @receiver operator: (identifier) @member @call)
(instance_expression (type_identifier) @call)
(arguments (assignment_expression left: (identifier) @key))
(call_expression
  function: (identifier) @receiver arguments: (arguments (assignment_expression left: (identifier) @member))
  (#match? @receiver "^[A-Z]"))
[(import_declaration) (package_identifier)] @importing

[(function_definition) (function_declaration) (extension_definition) (lambda_expression) (block) (indented_block)
 (case_clause) (for_expression)] @scope
(template_body) @scope.module
(parameter name: (_) @bind type: (_) @type)
(class_parameter name: (_) @write)
(binding name: (_) @bind type: (_)? @type)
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
[(val_definition pattern: (_) @value value: (_) @from) (var_definition pattern: (_) @value value: (_) @from)]
(enumerator . (_) @value "<-" (_) @from (#set! steps item))
(enumerator . (_) @value "=" (_) @from)
(tuple_pattern) @parts
(function_definition "=" @return body: (_) @from)
[(block (_) @from .) (indented_block (_) @from .) (parenthesized_expression (_) @from)] @value
(ascription_expression type: (_) @type) @value
((generic_function function: (field_expression field: (_) @cast) type_arguments: (_ (_) @type)) @value
 (#eq? @cast "asInstanceOf"))
((field_expression value: (identifier) @value) (#eq? @value "super") (#set! type super))
(lambda_expression parameters: (_) @parameters (_) @from . (#set! steps function)) @value @callback
(call_expression function: (_) @from arguments: (block . (lambda_expression) .) @arguments)
; `_.name` is a function of one parameter.
(arguments
  [(field_expression value: (wildcard) @parameters) (_ . (field_expression value: (wildcard) @parameters))]
  @callback)
