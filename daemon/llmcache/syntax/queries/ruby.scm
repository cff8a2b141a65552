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
