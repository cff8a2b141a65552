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

(call !receiver method: (identifier) @macro arguments: (argument_list [(constant) (scope_resolution)] @base)
  (#match? @macro "^(include|extend|prepend)$"))
(call !receiver method: (identifier) @macro arguments: (argument_list . (string . (string_content) @import .))
  (#match? @macro "^(require|load)$") (#set! name "*"))
(call !receiver method: (identifier) @macro arguments: (argument_list . (string . (string_content) @import .))
  (#eq? @macro "require_relative") (#set! module "./{}") (#set! name "*"))

; Uses
(identifier) @use
[(constant) (instance_variable) (class_variable)] @field
(call receiver: (_) @receiver method: (identifier) @member)
(call method: (identifier) @call @field)
(scope_resolution scope: (_) @receiver name: (_) @member)
(pair key: (hash_key_symbol) @key)

[(method) (singleton_method) (block) (do_block) (lambda)] @scope
(method_parameters (identifier) @bind)
(block_parameters (identifier) @bind)
(lambda_parameters (identifier) @bind)
(destructured_parameter (identifier) @bind)
[(optional_parameter name: (_) @bind) (keyword_parameter name: (_) @bind) (splat_parameter name: (_) @bind)
 (hash_splat_parameter name: (_) @bind) (block_parameter name: (_) @bind)]
(assignment left: [(identifier) @bind (instance_variable) @write (call method: (_) @write)])
(assignment left: (identifier) @bind right: (call receiver: (_) @constructor method: (_) @new) (#eq? @new "new"))
(operator_assignment left: [(identifier) @bind (instance_variable) @write])
(left_assignment_list (identifier) @bind)
(exception_variable (identifier) @bind)
(for pattern: (identifier) @bind)
