(identifier) @use
[(type_identifier) (field_identifier)] @field
(qualified_type package: (_) @receiver @field name: (_) @member)
(selector_expression operand: (_) @receiver field: (_) @member)
(call_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(keyed_element key: (literal_element (identifier) @key))
(composite_literal
  type: [(type_identifier) (qualified_type)] @receiver
  body: (literal_value (keyed_element key: (literal_element (identifier) @member))))
(composite_literal
  type: [(map_type) (array_type) (slice_type) (implicit_length_array_type)]
  body: (literal_value (keyed_element key: (literal_element (identifier) @read))))
(import_spec name: (package_identifier) @use @importing)
(field_declaration name: (_) @write)

[(function_declaration) (method_declaration) (func_literal) (function_type) (method_elem) (block)
 (if_statement) (for_statement) (expression_switch_statement) (type_switch_statement) (expression_case)
 (type_case) (communication_case) (default_case)] @scope
(parameter_list (parameter_declaration (identifier) @bind type: (_) @type)) @declaration
(variadic_parameter_declaration name: (_) @bind)
(var_spec (identifier) @bind type: (_)? @type) @declaration
(const_spec (identifier) @bind)
(short_var_declaration left: (expression_list (identifier) @bind)) @declaration
(range_clause left: (expression_list (identifier) @bind)) @declaration
(receive_statement left: (expression_list (identifier) @bind)) @declaration
(type_switch_statement alias: (expression_list (identifier) @bind))
(assignment_statement left: (expression_list [(identifier) @write (selector_expression field: (_) @write)]))

(short_var_declaration left: (_) @value @parts right: (_) @from)
(const_declaration . (const_spec type: (_) @type) (const_spec name: (_) @value !value))
(var_spec . name: (_) @value value: (_) @from)
(variadic_parameter_declaration name: (_) @value type: (_) @type (#set! type "[]{}"))
(range_clause left: (expression_list . (_) @value) right: (_) @from (#set! steps key))
(range_clause left: (expression_list (_) . (_) @value) right: (_) @from (#set! steps index))
(receive_statement left: (_) @value @parts right: (_) @from)
(composite_literal type: (_) @type) @value
(type_assertion_expression type: (_) @type) @value
(type_conversion_expression type: (_) @type) @value
((call_expression function: (identifier) @builtin arguments: (argument_list . (_) @type)) @value
 (#any-of? @builtin "new" "make"))
(unary_expression operator: ["&" "*"] operand: (_) @from) @value
(unary_expression operator: "<-" operand: (_) @from (#set! steps item)) @value
(parenthesized_expression (_) @from) @value
(slice_expression operand: (_) @from) @value
(index_expression operand: (_) @from (#set! steps index)) @value
