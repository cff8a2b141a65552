(identifier) @use
(type_identifier) @field
(field_access object: (_) @receiver field: (identifier) @member)
(method_invocation object: (_) @receiver name: (_) @member)
(method_invocation name: (_) @call @field)
(method_reference . (_) @receiver (identifier) @member .)
(scoped_type_identifier . (_) @receiver (type_identifier) @member .)
(object_creation_expression type: [(type_identifier) @call (generic_type (type_identifier) @call)])
(element_value_pair key: (_) @key)
[(import_declaration) (package_declaration)] @importing

[(method_declaration) (constructor_declaration) (lambda_expression) (block) (for_statement)
 (enhanced_for_statement) (catch_clause) (try_with_resources_statement)] @scope
(class_body) @scope.module
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @bind))
(formal_parameter type: (_) @type name: (_) @bind)
(spread_parameter (variable_declarator name: (_) @bind))
(local_variable_declaration type: (_) @type declarator: (variable_declarator name: (_) @bind))
(local_variable_declaration
  declarator: (variable_declarator name: (_) @bind value: (object_creation_expression type: (_) @constructor)))
(enhanced_for_statement type: (_) @type name: (_) @bind)
(resource type: (_) @type name: (_) @bind)
(catch_formal_parameter (catch_type) @type name: (_) @bind)
(instanceof_expression right: (_) @type name: (_) @bind)
(lambda_expression parameters: [(identifier) @bind (inferred_parameters (identifier) @bind)])
(variable_declarator name: (_) @write)
(assignment_expression left: [(identifier) @write (field_access field: (_) @write)])
