(function_definition
  name: (_) @name ":" @body
  body: (block . (expression_statement . (string (string_content) @doc) .)?)
  (#set! kind function) (#set! implicit "(?<=\\()(?:self|cls)(?:, ?|(?=\\)))")) @definition

(class_definition
  name: (_) @name superclasses: (_)? @bases ":" @body
  body: (block . (expression_statement . (string (string_content) @doc) .)?)
  (#set! kind class)) @definition

(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)]) "=" @body right: (_) @type
  (#set! kind type) (#set! quoted_types)) @definition

(module
  (expression_statement
    (assignment
      left: [(identifier) @name (pattern_list (identifier) @name)] type: (_)? @type
      (#not-match? @name "^(__all__|_)$")) @definition)
  (#set! kind constant) (#set! quoted_types))
(assignment left: (_) @describes type: (_) @alias right: (_) @type (#match? @alias "^(\\w+\\.)?TypeAlias$"))
(module
  [(if_statement
     [(block (expression_statement (assignment left: (identifier) @name type: (_)? @type) @definition))
      (_ (block (expression_statement (assignment left: (identifier) @name type: (_)? @type) @definition)))])
   (try_statement
     [(block (expression_statement (assignment left: (identifier) @name type: (_)? @type) @definition))
      (_ (block (expression_statement (assignment left: (identifier) @name type: (_)? @type) @definition)))])]
  (#match? @name "^_*[A-Z]")
  (#set! kind constant) (#set! quoted_types))

(class_definition
  body: (block
    (expression_statement
      (assignment left: [(identifier) @name (pattern_list (identifier) @name)] type: (_)? @type) @definition))
  (#set! kind field) (#set! assigned) (#set! quoted_types))
(assignment
  left: [(attribute object: (identifier) @self attribute: (_) @name)
         (pattern_list (attribute object: (identifier) @self attribute: (_) @name))]
  type: (_)? @type
  (#eq? @self "self") (#set! kind field) (#set! assigned) (#set! in_method) (#set! quoted_types)) @definition

(decorator) @attribute
(module . (comment)* . (expression_statement (string (string_content) @doc)))

(import_statement name: (dotted_name) @import (#set! binds "^(\\w+)"))
(import_statement name: (aliased_import name: (_) @import alias: (_) @import.alias))
(import_from_statement module_name: (_) @import name: (dotted_name) @import.name)
(import_from_statement
  module_name: (_) @import
  name: (aliased_import name: (_) @import.name alias: (_) @import.alias))
(import_from_statement module_name: (_) @import (wildcard_import) (#set! name "*"))

(decorator
  (call function: (attribute attribute: (_) @verb) arguments: (argument_list . (string)) @name)
  (#any-of? @verb "route" "api_route")
  (#set! narrow "\\(\\s*[rf]?[\"'](?P<path>/[^\"'\\n]*)?[\"'](?s:.*?\\bmethods\\s*=\\s*(?P<method>[\\[({][^\\])}]*))?")
  (#set! method GET) (#set! decorates))
(decorator
  (call function: (attribute attribute: (_) @method) arguments: (argument_list . (string)) @name)
  (#any-of? @method "get" "post" "put" "patch" "delete" "head" "options" "websocket")
  (#set! narrow "\\(\\s*[rf]?[\"'](?P<path>/[^\"'\\n]*)?[\"']") (#set! method WEBSOCKET) (#set! decorates))
