[(identifier) (shorthand_property_identifier)] @use
[(property_identifier) (private_property_identifier)] @field
(member_expression object: (_) @receiver property: (_) @member)
(call_expression function: [(identifier) @call (member_expression property: (_) @call)])
(new_expression constructor: [(identifier) @call (member_expression property: (_) @call)])
(decorator (identifier) @call)
(pair key: (property_identifier) @key)
(pair_pattern key: (property_identifier) @member)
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
(variable_declarator name: (identifier) @bind)
(variable_declaration (variable_declarator name: (identifier) @hoist))
(variable_declarator name: (identifier) @bind value: (new_expression constructor: (_) @constructor))
(arrow_function parameter: (_) @bind)
(catch_clause parameter: (identifier) @bind)
(for_in_statement left: (identifier) @bind)
(shorthand_property_identifier_pattern) @bind
(pair_pattern value: (identifier) @bind)
(array_pattern (identifier) @bind)
(rest_pattern (identifier) @bind)
(assignment_pattern left: (identifier) @bind)
(assignment_expression left: [(identifier) @write (member_expression property: (_) @write)])
(assignment_expression
  left: [(identifier) @write (member_expression property: (_) @write)]
  right: [(new_expression constructor: (_) @constructor) (identifier) @source (null) @source])
(augmented_assignment_expression left: [(identifier) @write (member_expression property: (_) @write)])
