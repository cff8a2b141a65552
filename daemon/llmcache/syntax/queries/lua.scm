(function_declaration
  name: [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)] parameters: (_) @signature
  (#set! kind function)) @definition
(function_declaration
  name: (method_index_expression table: (_) @owner method: (_) @name) parameters: (_) @signature
  (#set! kind method) (#set! separator ":")) @definition
(assignment_statement
  (variable_list
    . [(identifier) @name
       (dot_index_expression table: (_) @owner field: (_) @name)
       (bracket_index_expression table: (_) @owner field: (string) @name)])
  (expression_list . (function_definition parameters: (_) @signature) @value)
  (#set! kind function)) @definition
(field
  name: [(identifier) (string)] @name value: (function_definition parameters: (_) @signature) @value
  (#set! kind function)) @definition
(chunk
  [(variable_declaration (assignment_statement (variable_list . (identifier) @name) (expression_list . (_) @holds)))
   (assignment_statement
     (variable_list . [(identifier) @name (dot_index_expression table: (_) @owner field: (_) @name)])
     (expression_list . (_) @holds))] @definition
  (#not-match? @holds "^require|^[A-Za-z_][\\w.]*$") (#set! kind constant))

(function_call name: (identifier) @require arguments: (arguments . (string) @import) (#eq? @require "require"))
(assignment_statement
  (variable_list . (identifier) @import.alias)
  (expression_list . (function_call name: (identifier) @require arguments: (arguments . (string) @import)))
  (#eq? @require "require"))

; busted.
(function_call
  name: (identifier) @keyword arguments: (arguments . (string) @name . (function_definition))
  (#any-of? @keyword "describe" "context" "it" "test" "spec" "pending") (#set! kind test)) @definition
