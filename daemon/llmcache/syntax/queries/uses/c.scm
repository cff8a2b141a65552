(identifier) @use
[(type_identifier) (field_identifier)] @field
(field_expression argument: (_) @receiver field: (field_identifier) @member)
(call_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(field_designator (field_identifier) @key)
(preproc_arg) @code

[(function_definition) (compound_statement) (for_statement) (preproc_function_def)] @scope
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))] @scope)
(field_declaration (function_declarator) @scope)
(preproc_params (identifier) @bind)
(parameter_declaration type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind) (_ (_ (identifier) @bind))])
(declaration
  type: (_) @type
  declarator: [(identifier) @bind
               (pointer_declarator declarator: (identifier) @bind)
               (array_declarator declarator: (identifier) @bind)
               (init_declarator declarator: [(identifier) @bind (_ . (identifier) @bind)])])
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])

(init_declarator declarator: [(identifier) @value (_ . (identifier) @value)] value: (_) @from)
(cast_expression type: (_) @type) @value
(compound_literal_expression type: (_) @type) @value
(parenthesized_expression (_) @from) @value
(pointer_expression argument: (_) @from) @value
(conditional_expression consequence: (_) @from (#set! steps probably)) @value
