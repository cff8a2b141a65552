(simple_identifier) @use
(type_identifier) @field
(navigation_expression target: (_) @receiver suffix: (navigation_suffix suffix: (simple_identifier) @member))
(prefix_expression operation: "." target: (simple_identifier) @member)
(call_expression
  . [(simple_identifier) @call (navigation_expression suffix: (navigation_suffix suffix: (_) @call))])
(value_argument_label (simple_identifier) @key)
(parameter external_name: (_) @key)
(import_declaration) @importing

[(function_declaration) (protocol_function_declaration) (init_declaration) (subscript_declaration)
 (lambda_literal) (computed_property) (for_statement) (if_statement) (switch_entry)] @scope
(class_body) @scope.module
(parameter (simple_identifier) @bind . ":" (_) @type)
(lambda_parameter name: (simple_identifier) @bind)
(pattern bound_identifier: (_) @bind)
(if_statement bound_identifier: (_) @bind)
(guard_statement bound_identifier: (_) @bind)
(property_declaration name: (pattern bound_identifier: (_) @bind) (type_annotation) @type)
(directly_assignable_expression
  [(simple_identifier) @write (navigation_expression suffix: (navigation_suffix suffix: (_) @write))])

(call_expression . (_) @from (#set! steps call)) @value
(property_declaration name: (pattern bound_identifier: (_) @value) value: (_) @from)
