(class_declaration "class" @keyword name: (_) @name (#set! kind class)) @definition
(class_declaration "interface" @keyword name: (_) @name (#set! kind interface)) @definition
(class_declaration name: (_) @name (enum_class_body) (#set! kind enum) (#set! keyword "enum class")) @definition
(object_declaration name: (_) @name (#set! kind class) (#set! keyword object)) @definition
(companion_object name: (_) @name (#set! kind class) (#set! keyword object)) @definition
(type_alias type: (_) @name "=" (_) @type (#set! kind type) (#set! keyword typealias)) @definition
(function_declaration
  (type_parameters)? @generics [(user_type) (nullable_type)]? @type name: (_) @name (#set! kind function)) @definition
(secondary_constructor "constructor" @name (function_value_parameters) @signature (#set! kind method)) @definition
(source_file (property_declaration (variable_declaration (identifier) @name)) @definition (#set! kind constant))
(property_declaration
  (modifiers (property_modifier)) (variable_declaration (identifier) @name) (#set! kind constant)) @definition
(class_parameter ["val" "var"] (identifier) @name ":" . (_) @type (#set! kind field)) @definition
([(class_body (property_declaration (variable_declaration (identifier) @name)) @definition)
  (enum_class_body (property_declaration (variable_declaration (identifier) @name)) @definition)]
 (#set! kind field))
(enum_entry (identifier) @name (#set! kind field)) @definition

(variable_declaration (identifier) @describes ":" (_) @type)
(property_declaration [(user_type) (nullable_type)] @type (variable_declaration (identifier) @describes))
(object_literal (delegation_specifiers) @bases (class_body (function_declaration name: (_) @describes)))
(class_declaration
  name: (_) @bases (enum_class_body (enum_entry (class_body (function_declaration name: (_) @describes)))))

((import) @import (#set! paths ".") (#set! narrow "import\\s+(?P<import>[^;\\n]+)"))

((annotation) @name
 (#match? @name "^@(\\w+Mapping|Path|GET|POST|PUT|PATCH|DELETE)\\b")
 (#set! narrow "(?=(?s:.*?)(?P<method>@(?:Get|Post|Put|Patch|Delete)Mapping|@[A-Z]+$|method\\s*=\\s*(?:[\\[{][^\\]}]*|[\\w.]+))|)@(?P<name>(?:Request|Get|Post|Put|Patch|Delete)Mapping|Path|[A-Z]+)\\b(?:\\((?:[^()]*?\\b(?:value|path)\\s*=)?[\\s\\[{]*\"(?P<path>[^\"]*))?")
 (#set! decorates))
; Ktor.
(call_expression
  (call_expression . (identifier) @method (value_arguments . (value_argument (string_literal) @name @path))) (annotated_lambda)
  (#any-of? @method "get" "post" "put" "patch" "delete" "head" "options") (#match? @path "^./") (#set! kind route)) @definition

; Kotest. A string before a block is also how Gradle names a task, so it counts only in a `…Spec({ })`.
(call_expression
  (call_expression . (identifier) @keyword (value_arguments . (value_argument (string_literal) @name))) (annotated_lambda)
  (#match? @keyword "^x?(test|describe|context|it|should|feature|scenario|[gG]iven|When|[tT]hen)$") (#set! kind test)) @definition
(value_argument (lambda_literal (call_expression . (string_literal) @name (annotated_lambda)) @definition) (#set! kind test))
