(identifier) @use
(attribute object: (_) @receiver attribute: (_) @member)
(member_type (type) @receiver (identifier) @member)
(case_pattern (dotted_name . (identifier) @receiver . (identifier) @member))
(class_pattern (dotted_name . (identifier) @receiver . (identifier) @member))
(call function: (_) @from arguments: (argument_list)? @arguments (#set! steps call)) @value
(call function: [(identifier) @call (attribute attribute: (_) @call)] arguments: (generator_expression))
(decorator [(identifier) @call (attribute attribute: (_) @call)])
(call function: (_) @receiver arguments: (argument_list (keyword_argument name: (_) @key @member)))
(class_definition superclasses: (argument_list (keyword_argument name: (_) @key)))
(keyword_pattern . (identifier) @key)
((type) @quoted (#match? @quoted "[\"']"))
[(import_statement) (import_from_statement) (future_import_statement)] @importing

[(function_definition) (lambda) (list_comprehension) (set_comprehension) (dictionary_comprehension)
 (generator_expression)] @scope
(class_definition body: (_) @scope.class)
(function_definition name: (_) @outside @bind)
(function_definition return_type: (_) @outside)
(default_parameter name: (_) @bind value: (_) @outside)
(typed_default_parameter name: (_) @bind type: (_) @type @outside)
(typed_default_parameter value: (_) @outside)
(typed_parameter type: (_) @outside)
(typed_parameter (identifier) @bind type: (_) @type)
(list_comprehension body: (_) . (for_in_clause right: (_) @outside))
(set_comprehension body: (_) . (for_in_clause right: (_) @outside))
(dictionary_comprehension body: (_) . (for_in_clause right: (_) @outside))
(generator_expression body: (_) . (for_in_clause right: (_) @outside))

(class_definition name: (_) @bind)
(parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(list_splat_pattern (identifier) @bind)
(dictionary_splat_pattern (identifier) @bind)
(assignment left: [(identifier) @bind (attribute attribute: (_) @write)])
(augmented_assignment left: [(identifier) @bind (attribute attribute: (_) @write)])
(pattern_list [(identifier) @bind (attribute attribute: (_) @write)])
(tuple_pattern [(identifier) @bind (attribute attribute: (_) @write)])
(list_pattern (identifier) @bind)
(for_statement left: (identifier) @bind)
(for_in_clause left: (identifier) @bind)
(named_expression name: (_) @bind)
(as_pattern_target [(identifier) @bind (tuple (identifier) @bind) (list (identifier) @bind)])
(as_pattern (case_pattern) (identifier) @bind)
(case_pattern (dotted_name . (identifier) @bind .))
(keyword_pattern (dotted_name . (identifier) @bind .))
(splat_pattern (identifier) @bind)
(global_statement (identifier) @global)
(aliased_import alias: (_) @global)
(import_statement name: (dotted_name . (identifier) @global))
(import_from_statement name: (dotted_name (identifier) @global))

(assignment left: (_) @value type: (_) @type)
(assignment left: (_) @value right: (_) @from)
(named_expression name: (_) @value value: (_) @from)
((parameters . (identifier) @bind) (#eq? @bind "self") (#set! type Self))
((parameters . (identifier) @bind) (#eq? @bind "cls") (#set! type "type[Self]"))
(for_statement left: (_) @value right: (_) @from (#set! steps item))
(for_in_clause left: (_) @value right: (_) @from (#set! steps item))
(with_item (as_pattern . (_) @from alias: (_) @value) (#set! steps enter))
(except_clause (as_pattern . (_) @type alias: (_) @value))
[(pattern_list) (tuple_pattern)] @parts
(return_statement "return" @return (_) @from)
(await (_) @from (#set! steps await)) @value
(parenthesized_expression (_) @from) @value
(subscript value: (_) @from subscript: (_) @index (#not-match? @index ":") (#set! steps index)) @value
(boolean_operator right: (_) @from (#set! steps probably)) @value
(conditional_expression . (_) @from (#set! steps probably)) @value
(lambda parameters: (_) @parameters body: (_) @from (#set! steps function)) @value @callback
((call function: (identifier) @super) @value (#eq? @super "super") (#set! type super))
