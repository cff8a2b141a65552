(identifier) @use
(type_identifier) @field
(field_access object: (_) @receiver field: (identifier) @member)
(method_invocation object: (_) @receiver name: (_) @member)
(method_invocation name: (_) @from @field arguments: (_) @arguments (#set! steps call)) @value
(method_reference . (_) @receiver (identifier) @member .)
(scoped_type_identifier . (_) @receiver (type_identifier) @member .)
(object_creation_expression
  type: [(type_identifier) @call (scoped_type_identifier) @call (generic_type . (_) @call)] @type
  arguments: (_) @arguments) @value
(element_value_pair key: (_) @key)
[(import_declaration) (package_declaration)] @importing

[(method_declaration) (constructor_declaration) (lambda_expression) (block) (for_statement)
 (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @scope
(class_body) @scope.module
(field_declaration declarator: (variable_declarator name: (_) @bind))
(formal_parameter type: (_) @type name: (_) @bind)
(spread_parameter (_) @type . (variable_declarator name: (_) @bind) (#set! type "{}[]"))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @bind))
(enhanced_for_statement type: (_) @type name: (_) @bind)
(resource type: (_) @type name: (_) @bind value: (_) @from)
(catch_formal_parameter (catch_type) @type name: (_) @bind)
(instanceof_expression right: (_) @type name: (_) @bind)
(lambda_expression parameters: [(identifier) @bind (inferred_parameters (identifier) @bind)])
(variable_declarator name: (_) @write value: (_)? @from)
(assignment_expression left: [(identifier) @write (field_access field: (_) @write)])

(enhanced_for_statement name: (_) @value value: (_) @from (#set! steps item))
((decimal_floating_point_literal) @value (#match? @value "[fF]$") (#set! type float))
([(decimal_integer_literal) (hex_integer_literal)] @value (#match? @value "[lL]$") (#set! type long))
(cast_expression type: (_) @type) @value
(parenthesized_expression (_) @from) @value
(array_access array: (_) @from (#set! steps index)) @value
(array_creation_expression type: (_) @type (#set! type "{}[]")) @value
(class_literal (_) @type (#set! type "Class<{}>")) @value
(ternary_expression consequence: (_) @from (#set! steps probably)) @value
(binary_expression left: (_) @from operator: ["+" "-" "*" "/" "%"]) @value
(binary_expression operator: "+" right: (string_literal) (#set! type String)) @value
(binary_expression operator: ["==" "!=" "<" ">" "<=" ">=" "&&" "||"] (#set! type boolean)) @value
(unary_expression operand: (_) @from) @value
(lambda_expression parameters: (_) @parameters body: (_) @from (#set! steps function)) @value @callback
(method_reference . (_) @from (#set! steps "probably function")) @value
