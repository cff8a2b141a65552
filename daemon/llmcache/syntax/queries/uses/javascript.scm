(formal_parameters (identifier) @bind)
(field_definition property: (_) @write @property value: (new_expression constructor: (_) @constructor)?)
