(function_definition
  name: (_) @name ":" @body
  body: (block . (expression_statement . (string (string_content) @doc) .)?)
  (#set! kind function) (#set! implicit "(?<=\\()(?:self|cls)(?:, ?|(?=\\)))")) @definition

(class_definition
  name: (_) @name superclasses: (_)? @bases ":" @body
  body: (block . (expression_statement . (string (string_content) @doc) .)?)
  (#set! kind class)) @definition

(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)]) "=" @body
  (#set! kind type)) @definition

(module
  (expression_statement
    (assignment
      left: [(identifier) @name (pattern_list (identifier) @name)]
      (#not-match? @name "^(__all__|_)$")) @definition)
  (#set! kind constant))
(module
  [(if_statement
     [(block (expression_statement (assignment left: (identifier) @name) @definition))
      (_ (block (expression_statement (assignment left: (identifier) @name) @definition)))])
   (try_statement
     [(block (expression_statement (assignment left: (identifier) @name) @definition))
      (_ (block (expression_statement (assignment left: (identifier) @name) @definition)))])]
  (#match? @name "^_*[A-Z]")
  (#set! kind constant))

(decorator) @attribute
(module . (comment)* . (expression_statement (string (string_content) @doc)))

(import_statement name: (dotted_name) @import (#set! binds "^(\\w+)"))
(import_statement name: (aliased_import name: (_) @import alias: (_) @import.alias))
(import_from_statement module_name: (_) @import name: (dotted_name) @import.name)
(import_from_statement
  module_name: (_) @import
  name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import (wildcard_import) (#set! name "*"))

; Uses
(identifier) @use
(attribute object: (_) @receiver attribute: (_) @member)
(member_type (type) @receiver (identifier) @member)
(case_pattern (dotted_name . (identifier) @receiver . (identifier) @member))
(class_pattern (dotted_name . (identifier) @receiver . (identifier) @member))
(call function: [(identifier) @call (attribute attribute: (_) @call)])
(decorator [(identifier) @call (attribute attribute: (_) @call)])
(keyword_argument name: (_) @key)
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
(assignment left: [(identifier) @write (attribute attribute: (_) @write)] type: (_) @type)
(assignment
  left: [(identifier) @write (attribute attribute: (_) @write)]
  right: [(call function: (_) @constructor) (identifier) @source (none) @source])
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
