[(identifier) (shorthand_property_identifier)] @use
[(property_identifier) (private_property_identifier)] @field
(member_expression object: (_) @receiver property: (_) @member)
(call_expression function: (_) @from arguments: (_) @arguments (#set! steps call)) @value
(new_expression constructor: (_) @from arguments: (_)? @arguments (#set! steps new)) @value
(decorator (identifier) @call)
(pair key: (property_identifier) @key)
[(import_statement) (export_statement source: (_))] @importing
(variable_declarator
  name: (_) @importing
  value: [(call_expression function: (identifier) @require)
          (member_expression object: (call_expression function: (identifier) @require))]
  (#eq? @require "require"))

[(function_declaration) (generator_function_declaration) (function_expression) (generator_function)
 (arrow_function) (method_definition)] @scope
[(statement_block) (for_statement) (for_in_statement) (catch_clause) (switch_body)] @scope.block
(class_body) @scope.class
(function_declaration name: (_) @outside @bind)
(class_declaration name: (_) @bind)
(variable_declarator name: (identifier) @bind)
(variable_declaration (variable_declarator name: (identifier) @hoist))
(arrow_function parameter: (_) @bind)
(catch_clause parameter: (identifier) @bind)
(for_in_statement left: (identifier) @bind)
(object_pattern
  [(shorthand_property_identifier_pattern) @bind @member
   (object_assignment_pattern left: (shorthand_property_identifier_pattern) @bind @member)
   (pair_pattern key: (property_identifier) @member @from value: (_) @value)]) @receiver
(pair_pattern value: (identifier) @bind)
(array_pattern (identifier) @bind)
(rest_pattern (identifier) @bind)
(assignment_pattern left: (identifier) @bind)
(assignment_expression left: [(identifier) @write (member_expression property: (_) @write)])
(augmented_assignment_expression left: [(identifier) @write (member_expression property: (_) @write)])

(variable_declarator name: (_) @value value: (_) @from)
(assignment_expression left: (_) @value right: (_) @from)
(for_in_statement left: (_) @value "of" right: (_) @from (#set! steps item))
(array_pattern) @parts
(return_statement "return" @return (_) @from)
(arrow_function "=>" @return body: (expression) @from)
(await_expression (_) @from (#set! steps await)) @value
(parenthesized_expression . (_) @from) @value
(subscript_expression object: (_) @from (#set! steps index)) @value
(binary_expression left: (_) @from operator: ["??" "||"] (#set! steps probably)) @value
(ternary_expression consequence: (_) @from (#set! steps probably)) @value
(arguments
  [(arrow_function [parameter: (_) parameters: (_)] @parameters body: (_) @from)
   (function_expression parameters: (_) @parameters body: (_) @from)] @value @callback
  (#set! steps function))
(call_expression function: (import) arguments: (arguments . (string) @module)) @value
((call_expression function: (identifier) @require arguments: (arguments . (string) @module)) @value
 (#eq? @require "require"))
