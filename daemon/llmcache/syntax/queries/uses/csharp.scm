(identifier) @use
(member_access_expression
  expression: _ @receiver name: [(identifier) @member (generic_name (identifier) @member)])
(member_binding_expression name: (identifier) @member)
(qualified_name qualifier: (_) @receiver name: (identifier) @member)
(invocation_expression
  function: [(identifier) @call (generic_name (identifier) @call) (member_binding_expression name: (_) @call)
             (member_access_expression name: [(identifier) @call (generic_name (identifier) @call)])])
(object_creation_expression type: [(identifier) @call (generic_name (identifier) @call)])
(argument name: (_) @key)
(using_directive) @importing

[(method_declaration) (constructor_declaration) (local_function_statement) (operator_declaration)
 (indexer_declaration) (lambda_expression) (block) (for_statement) (foreach_statement) (catch_clause)] @scope
(declaration_list) @scope.module
(parameter type: (_)? @type name: (_) @bind)
(implicit_parameter) @bind
(variable_declaration type: (_) @type (variable_declarator name: (_) @bind))
(foreach_statement type: (_) @type left: (identifier) @bind)
(catch_declaration type: (_) @type name: (_) @bind)
(declaration_expression type: (_) @type name: (_) @bind)
(declaration_pattern type: (_) @type name: (_) @bind)
(assignment_expression left: [(identifier) @write (member_access_expression name: (_) @write)])

(invocation_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(generic_name (identifier) @from (type_argument_list) @type_arguments) @value
(object_creation_expression type: (_) @type) @value
(variable_declarator name: (_) @value "=" (_) @from)
