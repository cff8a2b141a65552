(namespace_identifier) @field
(qualified_identifier
  scope: (_) @receiver
  name: [(identifier) @member (type_identifier) @member (template_function name: (_) @member)
         (template_type name: (_) @member)])
(qualified_identifier scope: (_) @receiver name: (qualified_identifier scope: (namespace_identifier) @member))
(qualified_identifier
  scope: (_) @receiver
  name: (qualified_identifier scope: (_) @receiver name: [(identifier) (type_identifier)] @member))
(field_expression argument: (_) @receiver field: (template_method name: (_) @member @call))
(call_expression
  function: [(template_function name: (_) @call)
             (qualified_identifier name: [(identifier) @call (_ name: (identifier) @call)])])
(new_expression type: (type_identifier) @call)
(using_declaration) @importing

[(lambda_expression) (for_range_loop) (catch_clause)] @scope
(optional_parameter_declaration type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)])
(for_range_loop type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)])
(structured_binding_declarator (identifier) @bind)

(qualified_identifier name: [(qualified_identifier) @from (_ name: (_) @from arguments: (_))]) @value
(template_function name: (_) @from arguments: (_) @type_arguments) @value
(template_type name: (_) @from) @value
(new_expression type: (_) @type) @value
(for_range_loop declarator: [(identifier) @value (_ (_) @value)] right: (_) @from (#set! steps item))
