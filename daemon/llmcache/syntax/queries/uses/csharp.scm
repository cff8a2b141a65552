(identifier) @use
(member_access_expression
  expression: _ @receiver name: [(identifier) @member (generic_name (identifier) @member)])
(member_binding_expression name: [(identifier) @member (generic_name (identifier) @member)])
; What follows `?` starts with a member of what precedes it, however long the chain.
(conditional_access_expression
  condition: (_) @receiver
  [(member_binding_expression name: (identifier) @member)
   (_ . [(member_binding_expression name: [(identifier) @member (generic_name (identifier) @member)])
         (_ . [(member_binding_expression name: (identifier) @member)
               (_ . (member_binding_expression name: (identifier) @member))])])] .)
(qualified_name qualifier: (_) @receiver name: [(identifier) @member (generic_name (identifier) @member)])
(invocation_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(object_creation_expression type: (_) @call @type arguments: (_)? @arguments) @value
(argument name: (_) @key)
; A property often has the name of its type.
[(parameter type: (identifier) @type_name) (variable_declaration type: (identifier) @type_name)
 (property_declaration type: (identifier) @type_name) (method_declaration returns: (identifier) @type_name)
 (foreach_statement type: (identifier) @type_name) (declaration_expression type: (identifier) @type_name)
 (declaration_pattern type: (identifier) @type_name) (recursive_pattern type: (identifier) @type_name)
 (cast_expression type: (identifier) @type_name) (as_expression right: (identifier) @type_name)
 (typeof_expression (identifier) @type_name)
 (default_expression (identifier) @type_name) (nullable_type (identifier) @type_name)
 (array_type (identifier) @type_name) (type_argument_list (identifier) @type_name) (base_list (identifier) @type_name)]
(initializer_expression (assignment_expression left: (identifier) @member)) @receiver
(with_expression . (_) @receiver (with_initializer . (identifier) @member @write))
(recursive_pattern type: (_) @receiver (property_pattern_clause (subpattern . (identifier) @member)))
(attribute name: (_) @receiver (attribute_argument_list (attribute_argument name: (_) @key @member "=")))
(anonymous_object_creation_expression (identifier) @key . "=")
(using_directive) @importing

[(method_declaration) (constructor_declaration) (local_function_statement) (operator_declaration)
 (indexer_declaration) (delegate_declaration) (lambda_expression) (anonymous_method_expression) (block)
 (arrow_expression_clause) (for_statement) (foreach_statement) (using_statement) (catch_clause)
 (switch_expression_arm) (query_expression)] @scope
(declaration_list) @scope.module
(parameter type: (_)? @type name: (_) @bind)
(parameter_list type: (_) @type . name: (_) @bind)
(implicit_parameter) @use @bind
(variable_declaration type: (_) @type (variable_declarator name: (_) @bind))
(foreach_statement type: (_) @type left: (identifier) @bind)
(catch_declaration type: (_) @type name: (_) @bind)
(declaration_expression type: (_) @type name: (_) @bind)
(declaration_pattern type: (_) @type name: (_) @bind)
(recursive_pattern type: (_)? @type name: (_) @bind)
(parenthesized_variable_designation (identifier) @bind)
(from_clause name: (_) @bind . (_) @from (#set! steps item))
(let_clause . (identifier) @bind . (_) @from)
(assignment_expression left: [(identifier) @write (member_access_expression name: (_) @write)])

(generic_name (identifier) @from (type_argument_list) @type_arguments) @value
[(member_access_expression name: (generic_name (identifier) @from)) (qualified_name name: (generic_name (identifier) @from))
 (member_binding_expression name: [(identifier) @from (generic_name (identifier) @from)])] @value
(conditional_access_expression (_) @from .) @value
(variable_declarator name: (_) @value "=" (_) @from)
(foreach_statement left: (_) @value right: (_) @from (#set! steps item))
(parenthesized_variable_designation) @parts
(assignment_expression left: (declaration_expression (parenthesized_variable_designation) @value) right: (_) @from)
(object_creation_expression type: (_) @type initializer: (_) @value)
(variable_declaration type: (_) @type (variable_declarator (implicit_object_creation_expression (initializer_expression) @value)))
(array_creation_expression type: (_) @type) @value
(cast_expression type: (_) @type) @value
(as_expression right: (_) @type) @value
(typeof_expression (#set! type "System.Type")) @value
(predefined_type) @type @value
(await_expression (_) @from (#set! steps await)) @value
(parenthesized_expression (_) @from) @value
(postfix_unary_expression (_) @from) @value
(with_expression . (_) @from) @value
(element_access_expression expression: (_) @from (#set! steps index)) @value
(binary_expression left: (_) @from operator: "??") @value
(conditional_expression consequence: (_) @from (#set! steps probably)) @value
(lambda_expression parameters: (_) @parameters body: (_) @from (#set! steps function)) @value @callback
(argument [(string_literal) (verbatim_string_literal) (raw_string_literal) (interpolated_string_expression)] @value (#set! type string))
(argument (integer_literal) @value (#set! type int))
(argument (boolean_literal) @value (#set! type bool))
