(field_definition
  property: (_) @name value: [(arrow_function) (function_expression) (generator_function)] @value
  (#set! kind method)) @definition
(field_definition property: [(property_identifier) (private_property_identifier)] @name (#set! kind field)) @definition
(assignment_expression
  left: (member_expression object: (this) property: (_) @name)
  (#set! kind field) (#set! assigned) (#set! in_method)) @definition
