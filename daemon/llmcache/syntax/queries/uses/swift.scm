(simple_identifier) @use
(type_identifier) @field
(user_type (type_identifier) @receiver . (type_identifier) @member)
(navigation_expression . target: (_) @receiver suffix: (navigation_suffix suffix: (simple_identifier) @member))
(prefix_expression operation: "." target: (simple_identifier) @member)
[(pattern "." . (simple_identifier) @member) (if_statement "." . (simple_identifier) @member)
 (guard_statement "." . (simple_identifier) @member)]
; Only a function has labels, so a variable of the same name does not hide it.
(call_expression . (simple_identifier) @field (call_suffix (value_arguments "(" . (value_argument name: (_)))))
(call_expression . (_) @from (call_suffix . (value_arguments "(") @arguments .))
(call_expression . (_) @from (call_suffix . (lambda_literal) .) @arguments)
(call_expression . (_) @from (call_suffix . (value_arguments "(") @arguments . (lambda_literal) @argument .))
(call_expression
  . [(simple_identifier) @call (navigation_expression suffix: (navigation_suffix suffix: (_) @call))]
  (call_suffix . [(value_arguments "(") (lambda_literal)]))
(value_argument_label (simple_identifier) @key)
(parameter external_name: (_) @key)
(import_declaration) @importing

[(function_declaration) (protocol_function_declaration) (init_declaration) (subscript_declaration)
 (lambda_literal) (computed_property) (statements) (for_statement) (if_statement) (while_statement)
 (switch_entry) (catch_block)] @scope
[(class_body) (enum_class_body)] @scope.module
(parameter (simple_identifier) @bind . ":" (_) @type .)
(lambda_parameter name: (simple_identifier) @bind)
(property_declaration name: (pattern bound_identifier: (_) @bind)) @declaration
(property_declaration name: (pattern (pattern (simple_identifier) @bind))) @declaration
(for_statement item: [(pattern bound_identifier: (_) @bind) (pattern (pattern (simple_identifier) @bind))])
(for_statement collection: (_) @outside)
(pattern (value_binding_pattern) [bound_identifier: (_) @bind (pattern . (simple_identifier) @bind .)])
[(if_statement (pattern . (simple_identifier) @bind .)) (guard_statement (pattern . (simple_identifier) @bind .))]
(capture_list_item name: (simple_identifier) @bind value: (_) @from) @declaration
; `if let name`, with no value, is a use of the outer name.
[(if_statement bound_identifier: (_) @bind . "=" . (_) @from @declaration)
 (guard_statement bound_identifier: (_) @bind . "=" . (_) @from @declaration)
 (while_statement bound_identifier: (_) @bind . "=" . (_) @from @declaration)]
(directly_assignable_expression
  [(simple_identifier) @write (navigation_expression suffix: (navigation_suffix suffix: (_) @write))])

(call_expression . (_) @from (call_suffix . [(value_arguments "(") (lambda_literal)]) (#set! steps call)) @value
(call_expression . (_) @from (call_suffix (value_arguments "[")) (#set! steps index)) @value
(constructor_expression constructed_type: (_) @type) @value
(property_declaration name: (_) @value . (type_annotation) @type)
(property_declaration name: (_) @value . value: (_) @from)
(for_statement item: (_) @value collection: (_) @from (#set! steps item))
(pattern . (pattern)) @parts
(as_expression (_) @type .) @value
(try_expression expr: (_) @from) @value
(await_expression expr: (_) @from) @value
(postfix_expression target: (_) @from operation: (bang)) @value
(tuple_expression . (_) @from .) @value
(nil_coalescing_expression value: (_) @from) @value
(ternary_expression if_true: (_) @from (#set! steps probably)) @value
(value_argument name: (_) value: (_) @from) @value
(lambda_literal (#set! type "() -> _")) @value
(lambda_literal type: (_ (lambda_function_type_parameters) @parameters)) @callback
; A closure that names no parameter has `$0`, which is declared here if the closure starts with it.
((lambda_literal
   (statements
     . [(navigation_expression . (simple_identifier) @bind @parameters)
        (_ . [(navigation_expression . (simple_identifier) @bind @parameters)
              (_ . (navigation_expression . (simple_identifier) @bind @parameters))])])) @callback
 (#eq? @bind "$0"))
