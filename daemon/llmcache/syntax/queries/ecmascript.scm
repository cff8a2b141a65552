; What JavaScript and TypeScript share.

(function_declaration name: (_) @name (#set! kind function)) @definition
(generator_function_declaration name: (_) @name (#set! kind function)) @definition
(method_definition name: (_) @name (#set! kind method)) @definition
(class_declaration name: (_) @name (#set! kind class)) @definition

; A function or class takes the name that it is given.
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function) (function_expression) (generator_function)] @value
  (#set! kind function)) @definition
(variable_declarator
  name: (identifier) @name
  value: (call_expression
    function: (_) @wrapper
    arguments: (arguments . [(arrow_function) (function_expression !name)] @value))
  (#match? @wrapper "^(React\\.)?(useCallback|memo|forwardRef)$")
  (#set! kind function)) @definition
(variable_declarator
  name: (identifier) @name
  value: (call_expression
    arguments: (arguments
      . [(function_expression name: (_) @repeated) @value
         (call_expression arguments: (arguments . (function_expression name: (_) @repeated) @value))]))
  (#eq? @name @repeated) (#set! kind function) (#set! outermost)) @definition
(variable_declarator
  name: (identifier) @name value: (class) @value
  (#set! kind class)) @definition
(pair
  key: (_) @name
  value: [(arrow_function) (function_expression) (generator_function)] @value
  (#set! kind method)) @definition
(assignment_expression
  left: [(identifier) @name (member_expression object: [(identifier) (member_expression) (this)] @owner property: (_) @name)]
  right: [(arrow_function) (function_expression) (generator_function)] @value
  (#not-eq? @name "exports")
  (#set! kind function) (#set! owned method) (#set! drop "^(module\\.)?exports\\b\\.?|^this\\b\\.?|\\.prototype$")) @definition
(assignment_expression
  left: [(identifier) @name (member_expression property: (_) @name)] right: (class) @value
  (#not-eq? @name "exports")
  (#set! kind class)) @definition
(assignment_expression
  left: (member_expression property: (_) @exports)
  right: [(function_expression name: (_) @name) (generator_function name: (_) @name)] @value
  (#eq? @exports "exports") (#set! kind function)) @definition
(assignment_expression
  left: (member_expression property: (_) @exports) right: (class name: (_) @name) @value
  (#eq? @exports "exports") (#set! kind class)) @definition
(assignment_expression
  left: (member_expression object: (_) @owner property: (_) @name)
  right: [(arrow_function) (function_expression !name) (generator_function !name) (class !name)] @value
  (#eq? @name "exports") (#set! kind function)) @definition
(export_statement
  "default" @name value: [(arrow_function) (function_expression) (generator_function)] @value
  (#set! kind function)) @definition
(export_statement "default" @name value: (class) @value (#set! kind class)) @definition

(arguments (function_expression name: (_) @name) @definition (#set! kind function))
(return_statement (function_expression name: (_) @name) @definition (#set! kind function))
(parenthesized_expression (function_expression name: (_) @name) @definition (#set! kind function))
(return_statement (class name: (_) @name) @definition (#set! kind class))

(program
  [(lexical_declaration (variable_declarator name: (identifier) @name) @definition)
   (variable_declaration (variable_declarator name: (identifier) @name) @definition)]
  (#not-match? @definition "^[^=]*=\\s*(__\\w+\\(|await )?(require|import)\\([^()]*\\)[\\w.)]*$")
  (#set! kind constant))
(export_statement
  declaration: (_
    (variable_declarator
      name: [(identifier) @name (object_pattern (shorthand_property_identifier_pattern) @name)]) @definition)
  (#set! kind constant))
(program
  (expression_statement
    (assignment_expression
      left: (member_expression object: (_) @exports property: (_) @name)
      right: [(call_expression) (new_expression) (object) (array) (string) (number) (regex)]) @definition)
  (#any-of? @exports "exports" "module.exports") (#set! kind constant))

(decorator) @attribute

(import_statement . source: (_) @import)
(import_statement (import_clause (identifier) @import.alias) source: (_) @import (#set! name default))
(import_statement (import_clause (namespace_import (identifier) @import.alias)) source: (_) @import)
(import_statement
  (import_clause (named_imports (import_specifier name: (_) @import.name alias: (_)? @import.alias)))
  source: (_) @import)
(export_statement
  (export_clause (export_specifier name: (_) @import.name alias: (_)? @import.alias)) source: (_) @import)
(export_statement "*" source: (_) @import (#set! name "*"))
(export_statement (namespace_export (_) @import.alias) source: (_) @import)
(call_expression function: (import) arguments: (arguments . (string) @import))
(call_expression
  function: (identifier) @require arguments: (arguments . (string) @import .) (#eq? @require "require"))
(variable_declarator
  name: [(identifier) @import.alias
         (object_pattern
           [(shorthand_property_identifier_pattern) @import.name
            (pair_pattern key: (_) @import.name value: (identifier) @import.alias)])]
  value: (call_expression function: (identifier) @require arguments: (arguments . (string) @import .))
  (#eq? @require "require"))
(variable_declarator
  name: (identifier) @import.alias
  value: (member_expression
    object: (call_expression function: (identifier) @require arguments: (arguments . (string) @import .))
    property: (_) @import.name)
  (#eq? @require "require"))
(assignment_expression
  left: (member_expression) @exports
  right: (call_expression function: (identifier) @require arguments: (arguments . (string) @import .))
  (#eq? @exports "module.exports") (#eq? @require "require") (#set! name "*"))

; What the file exports under another name, as an import from no module.
(export_statement
  "default"
  [(identifier) @import @import.name (function_declaration name: (_) @import @import.name)
   (class_declaration name: (_) @import @import.name)]
  (#set! module) (#set! alias default))
; `memo(Row)`, `memo(forwardRef(Row))` or `connect(a)(Row)`.
(export_statement
  value: (call_expression
    arguments: (arguments
      . [(identifier) @import @import.name (call_expression arguments: (arguments . (identifier) @import @import.name))]))
  (#match? @import "^[A-Z][A-Z0-9]*[a-z]") (#set! module) (#set! alias default))
(export_statement
  !source (export_clause (export_specifier name: (_) @import @import.name alias: (_) @import.alias)) (#set! module))
(assignment_expression
  left: (member_expression) @exports
  right: [(identifier) @import @import.name (function_expression name: (_) @import @import.name)
          (class name: (_) @import @import.name)]
  (#eq? @exports "module.exports") (#set! module) (#set! alias default))

; Tests, also those of `it.each(table)("title", …)`.
(call_expression
  function: [(identifier) @keyword (member_expression) @keyword (call_expression function: (member_expression) @keyword)]
  arguments: (arguments
    . [(string) (template_string) (binary_expression) (identifier) (member_expression)] @name
    [(arrow_function) (function_expression) (call_expression arguments: (arguments . (arrow_function)))])
  (#match? @keyword "^((t|Deno|QUnit)\\.)?[xf]?(describe|it|test|suite|context|specify|bench)(\\s*\\.(skip|only|each|for|todo|concurrent|sequential|serial|parallel|failing|fails|fixme|describe|if|skipIf|runIf))*$")
  (#set! kind test)) @definition

; Routes. A client's call looks the same, so a handler is either written in place or given to a router.
(call_expression
  function: (member_expression object: (_) @router property: (_) @method)
  arguments: (arguments
    . [(string) (template_string)] @name @path
    [(arrow_function) (function_expression) (call_expression arguments: (arguments . [(arrow_function) (function_expression)]))])
    @definition
  (#any-of? @method "get" "post" "put" "patch" "delete" "head" "options" "all") (#match? @path "^.[/*]")
  (#not-match? @router "^(\\$|jQuery|axios|client|request|superagent)$") (#set! kind route))
(call_expression
  function: (member_expression object: (identifier) @router property: (_) @method)
  arguments: (arguments . (string) @name @path . (_)) @definition
  (#any-of? @method "get" "post" "put" "patch" "delete" "head" "options" "all") (#match? @path "^.[/*]")
  (#match? @router "^(app|fastify)$|[rR]oute[rs]$") (#set! kind route))
; `router.route("/a").get(…).post(…)`
(expression_statement
  (call_expression function: (member_expression object: (call_expression) property: (_) @last)) @name @definition
  (#any-of? @last "get" "post" "put" "patch" "delete" "all")
  (#set! narrow "\\w+\\s*\\.route\\(\\s*(?P<path>'/[^']*'|\"/[^\"]*\")") (#set! kind route))
(decorator
  (call_expression function: (identifier) @name @method arguments: (arguments . (string)? @path))
  (#any-of? @method "Get" "Post" "Put" "Patch" "Delete" "Head" "Options" "All" "Controller") (#set! decorates))
