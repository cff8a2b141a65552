(function_definition name: (_) @name @signature (#set! kind function)) @definition
(program
  [(variable_assignment name: (variable_name) @name) @definition
   (declaration_command (variable_assignment name: (variable_name) @name) @definition)]
  (#match? @name "^_*[A-Z]") (#set! kind constant))

(command
  name: (command_name) @command . argument: (_) @import
  (#match? @command "^(source|\\.)$") (#set! name "*"))
