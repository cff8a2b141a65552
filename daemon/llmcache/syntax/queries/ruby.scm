(module
  name: [(constant) @name (scope_resolution scope: (_)? @owner name: (_) @name)] @signature
  (#set! kind module)) @definition
(class
  name: [(constant) @name (scope_resolution scope: (_)? @owner name: (_) @name)] @signature
  superclass: (_)? @signature
  (#set! kind class)) @definition
(method name: (_) @name @signature parameters: (_)? @signature (#set! kind function) (#set! separator "#")) @definition
(singleton_method
  object: (_) @owner name: (_) @name @signature parameters: (_)? @signature
  (#set! kind method) (#set! separator ".") (#set! drop "^self$") (#set! label "self.{name}")) @definition
(singleton_class
  body: (_ (method name: (_) @name @signature parameters: (_)? @signature) @definition)
  (#set! kind method) (#set! separator ".") (#set! label "self.{name}"))
(alias name: [(identifier) (operator) (simple_symbol)] @name @signature
  (#set! narrow ":?(?P<name>.+)") (#set! kind method) (#set! separator "#")) @definition
(call
  !receiver method: (identifier) @macro arguments: (argument_list (simple_symbol) @name @signature)
  (#match? @macro "^attr_(reader|writer|accessor)$")
  (#set! narrow ":(?P<name>.+)") (#set! kind method) (#set! separator "#")) @definition
(call
  !receiver method: (identifier) @macro arguments: (argument_list . (simple_symbol) @name @signature)
  (#match? @macro "^(alias|define)_method$")
  (#set! narrow ":(?P<name>.+)") (#set! kind method) (#set! separator "#")) @definition
(assignment left: (constant) @name (#set! kind constant)) @definition
([(assignment left: (instance_variable) @name) (operator_assignment left: (instance_variable) @name)] @definition
 (#set! kind field) (#set! assigned) (#set! in_method) (#set! separator "#"))

(call !receiver method: (identifier) @macro arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#match? @macro "^(include|extend|prepend)$"))
(call !receiver method: (identifier) @macro arguments: (argument_list . (string . (string_content) @import .))
  (#match? @macro "^(require|load)$") (#set! name "*"))
(call !receiver method: (identifier) @macro arguments: (argument_list . (string . (string_content) @import .))
  (#eq? @macro "require_relative") (#set! module "./{}") (#set! name "*"))

; RSpec and minitest.
(call
  receiver: (_)? @receiver method: (identifier) @keyword
  arguments: (argument_list . [(string) (constant) (scope_resolution) (simple_symbol)] @name) block: (_)
  (#match? @keyword "^([xf]?(describe|context|it)|specify|test|should|feature|scenario|shared_(examples(_for)?|context))$")
  (#match? @receiver "^RSpec$") (#set! kind test)) @definition
; Sinatra's block, or Rails's `to:`.
([(call !receiver method: (identifier) @method arguments: (argument_list . (string) @name @path) block: (_))
  (call !receiver method: (identifier) @method
    arguments: (argument_list . (string) @name @path (pair key: (_) @to)))] @definition
 (#any-of? @method "get" "post" "put" "patch" "delete" "head" "options") (#eq? @to "to") (#set! kind route))
