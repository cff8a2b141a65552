(namespace_identifier) @field
(qualified_identifier
  scope: (_) @receiver
  name: [(identifier) @member (type_identifier) @member (field_identifier) @member
         (template_function name: (_) @member) (template_type name: (_) @member)
         (qualified_identifier scope: [(namespace_identifier) @member (template_type name: (_) @member)])])
(qualified_identifier !scope name: (identifier) @field)
(field_expression
  argument: (_) @receiver operator: "."
  field: [(template_method name: (_) @member) (dependent_name (template_method name: (_) @member))])
(field_expression
  argument: (_) @from operator: "->" @value @receiver
  field: [(template_method name: (_) @member) (dependent_name (template_method name: (_) @member))]
  (#set! steps deref))
(new_expression type: (_) @call @type arguments: (argument_list)? @arguments) @value
(field_initializer . (field_identifier) @write (#not-match? @write "^[A-Z]"))
(using_declaration) @importing

[(lambda_expression) (for_range_loop) (catch_clause) (if_statement) (while_statement)] @scope
(field_declaration declarator: (reference_declarator (function_declarator)) @scope)
(declaration declarator: (reference_declarator (function_declarator)) @scope)
(optional_parameter_declaration type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)])
(variadic_parameter_declaration declarator: [(_ (identifier) @bind) (_ (_ (identifier) @bind))])
(for_range_loop type: (_) @type declarator: [(identifier) @bind (_ (identifier) @bind)])
(for_range_loop right: (_) @outside)
(structured_binding_declarator (identifier) @bind)
; `Basket basket(owner);` reads as a prototype.
(compound_statement
  (declaration
    type: [(type_identifier) (qualified_identifier) (template_type)] @type
    declarator: (function_declarator
      declarator: (identifier) @bind @outside parameters: (_ . (parameter_declaration !declarator)))))

(qualified_identifier name: (_) @from) @value
(dependent_name (_) @from) @value
[(template_function name: (_) @from arguments: (_) @type_arguments)
 (template_method name: (_) @from arguments: (_) @type_arguments)] @value
(template_type name: (_) @from) @value
(condition_clause (declaration declarator: [(identifier) @value (_ (identifier) @value)] value: (_) @from))
(for_range_loop declarator: [(identifier) @value (_ (_) @value)] right: (_) @from (#set! steps item))
(structured_binding_declarator) @parts
(init_declarator declarator: (structured_binding_declarator) @value value: (_) @from)
(init_declarator declarator: (_ (structured_binding_declarator) @value) value: (_) @from)
(co_await_expression argument: (_) @from (#set! steps await)) @value
(lambda_expression (#set! type "() -> _")) @value
