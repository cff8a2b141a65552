(variable_name) @use
(command_name (word) @field @call)
(function_definition) @scope
(variable_assignment name: (variable_name) @write)
(for_statement variable: (_) @write)
(declaration_command
  ["local" "declare" "typeset"] [(variable_name) @bind (variable_assignment name: (variable_name) @bind)])
