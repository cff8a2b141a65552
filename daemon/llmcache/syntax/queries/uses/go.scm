(identifier) @use
[(type_identifier) (field_identifier)] @field
(qualified_type package: (_) @receiver @field name: (_) @member)
(selector_expression operand: (_) @receiver field: (_) @member)
(call_expression function: [(identifier) @call (selector_expression field: (_) @call)])
(keyed_element key: (literal_element (identifier) @key))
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
(short_var_declaration
  left: (expression_list . (identifier) @bind)
  right: (expression_list
    . [(composite_literal type: (_) @type)
       (unary_expression operand: (composite_literal type: (_) @type))
       (type_assertion_expression type: (_) @type)
       (call_expression function: (_) @constructor)]))
(short_var_declaration
  left: (expression_list . (identifier) @bind)
  right: (expression_list . (call_expression function: (_) @new arguments: (argument_list (_) @type)))
  (#eq? @new "new"))
(range_clause left: (expression_list (identifier) @bind)) @declaration
(receive_statement left: (expression_list (identifier) @bind)) @declaration
(type_switch_statement alias: (expression_list (identifier) @bind))
(assignment_statement left: (expression_list [(identifier) @write (selector_expression field: (_) @write)]))
