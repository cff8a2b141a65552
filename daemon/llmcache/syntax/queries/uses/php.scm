(name) @field
(variable_name) @use
[(member_access_expression object: (_) @receiver name: (name) @member)
 (nullsafe_member_access_expression object: (_) @receiver name: (name) @member)
 (class_constant_access_expression . (_) @receiver (name) @member .)
 (scoped_property_access_expression scope: (_) @receiver name: (variable_name (name) @member) @ignore)
 (qualified_name (namespace_name) @module @receiver (name) @member)]
([(member_call_expression object: (_) @receiver name: (name) @member @call @from)
  (nullsafe_member_call_expression object: (_) @receiver name: (name) @member @call @from)
  (scoped_call_expression scope: (_) @receiver name: (name) @member @call @from)
  (function_call_expression function: [(name) @call @from (qualified_name (name) @call @from)])] @value
 (#set! steps call))
(object_creation_expression [(name) @call (qualified_name (name) @call)] @type) @value
(argument name: (_) @key)
(object_creation_expression [(name) (qualified_name)] @receiver (arguments (argument name: (_) @member)))
; `[$this, 'name']` is a method.
((array_creation_expression
   . (array_element_initializer . [(variable_name) @receiver (class_constant_access_expression . (_) @receiver)] .)
   . (array_element_initializer . (string . (string_content) @member @call .) .) .)
 (#match? @receiver "^([$]this$|[^$])") (#match? @member "^\\w+$"))
[(namespace_use_declaration) (namespace_definition !body)] @importing

[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @scope
(simple_parameter type: (_)? @type name: (_) @bind)
(property_promotion_parameter type: (_)? @type name: (_) @bind)
(variadic_parameter name: (_) @bind)
(variadic_parameter type: (_) @type name: (_) @value (#set! type "{}[]"))
(static_variable_declaration name: (_) @bind)
(assignment_expression left: [(variable_name) @bind (member_access_expression name: (name) @write)])
(list_literal (variable_name) @bind)
(foreach_statement "as" [(variable_name) @bind (pair (variable_name) @bind)])
(catch_clause type: (_) @type name: (_) @bind)

(assignment_expression left: (_) @value right: (_) @from)
(foreach_statement . (_) @from "as" . [(variable_name) @value (pair (_) @value .)] (#set! steps item))
(subscript_expression . (_) @from (#set! steps index)) @value
[(qualified_name (name) @from) (parenthesized_expression (_) @from) (clone_expression (_) @from)] @value
(binary_expression operator: "??" right: (_) @from (#set! steps probably)) @value
