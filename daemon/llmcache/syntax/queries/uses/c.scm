(identifier) @use
[(type_identifier) (field_identifier)] @field
(field_expression argument: (_) @receiver operator: "." field: (field_identifier) @member)
; The arrow stands for what its left side points to.
(field_expression argument: (_) @from operator: "->" @value @receiver field: (field_identifier) @member (#set! steps deref))
(field_expression field: (_) @from) @value
(call_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(field_designator (field_identifier) @key)
(initializer_list (initializer_pair . designator: (field_designator (field_identifier) @member))) @receiver
[(preproc_def (preproc_arg) @code) (preproc_function_def (preproc_arg) @code)]
(preproc_call directive: (_) @directive (preproc_arg) @code (#not-match? @directive "error|warning"))

[(function_definition) (compound_statement) (for_statement) (preproc_function_def)] @scope
(declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))] @scope)
(field_declaration declarator: [(function_declarator) (pointer_declarator (function_declarator))] @scope)
(type_definition declarator: [(function_declarator) (pointer_declarator (function_declarator))] @scope)
(parameter_declaration (function_declarator parameters: (_) @scope))
(preproc_params (identifier) @bind)
(parameter_declaration type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind) (_ (_ (identifier) @bind))])
(parameter_declaration (function_declarator (parenthesized_declarator (pointer_declarator (identifier) @bind))))
(declaration
  type: (_) @type
  declarator: [(identifier) @bind @declaration
               (pointer_declarator
                 declarator: [(identifier) @bind @declaration (pointer_declarator (identifier) @bind @declaration)
                              (array_declarator declarator: (identifier) @bind @declaration)])
               (array_declarator declarator: (identifier) @bind @declaration)
               (init_declarator declarator: [(identifier) @bind @declaration (_ . (identifier) @bind @declaration)])])
(declaration (storage_class_specifier "extern") declarator: [(identifier) @global (_ . (identifier) @global)])
(assignment_expression left: [(identifier) @write (field_expression field: (_) @write)])

(init_declarator declarator: [(identifier) @value (_ . (identifier) @value)] value: (_) @from)
(declaration type: (_) @type declarator: (init_declarator declarator: (identifier) value: (initializer_list) @value))
(declaration
  type: (_) @type declarator: (init_declarator declarator: (array_declarator) value: (initializer_list (initializer_list) @value)))
(initializer_pair designator: (field_designator (field_identifier) @from) . value: (initializer_list) @value)
(compound_literal_expression type: (_) @type) @value
(compound_literal_expression type: (_) @type value: (_) @value)
(cast_expression type: (_) @type) @value
(parenthesized_expression (_) @from) @value
(pointer_expression operator: "&" argument: (_) @from) @value
(pointer_expression operator: "*" argument: (_) @from (#set! steps deref)) @value
(subscript_expression argument: (_) @from (#set! steps index)) @value
(conditional_expression consequence: (_) @from (#set! steps probably)) @value
