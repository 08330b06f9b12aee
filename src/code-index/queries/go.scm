[(comment) (package_clause)] @skip
[(interpreted_string_literal) (raw_string_literal) (rune_literal)] @literal

[(block) (func_literal) (function_type) (if_statement) (for_statement) (expression_switch_statement)
 (type_switch_statement) (expression_case) (communication_case)] @scope

(function_declaration) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner))) @method
(method_elem) @method
(type_spec type: (struct_type)) @struct
(type_spec type: (interface_type)) @interface
[(type_spec) (type_alias)] @type
(type_spec type: [(slice_type) (map_type)] @base)
(type_alias type: (_) @base)
(field_declaration !name type: (_) @base)
(field_declaration !name type: [(type_identifier) @name (qualified_type name: (_) @name)]) @field
(interface_type (type_elem) @base)
(field_declaration name: (_) @name) @field

(var_spec name: (identifier) @name) @variable
(const_spec name: (identifier) @name) @variable
(short_var_declaration left: (expression_list . (identifier) @variable) right: (expression_list . (_) @value))
(short_var_declaration left: (expression_list (identifier) @variable))
(range_clause left: (expression_list (_) (identifier) @element) right: (_) @value)
(range_clause left: (expression_list . (identifier) @variable))
(type_switch_statement alias: (expression_list (identifier) @variable))
(parameter_declaration name: (identifier) @name) @parameter
(variadic_parameter_declaration name: (_) @parameter)
(type_parameter_declaration name: (identifier) @name) @parameter

(import_spec name: (package_identifier) @alias path: (_) @source) @import
(import_spec name: (dot) path: (_) @source) @import.all
(import_spec !name path: (_) @source) @import
(package_clause (package_identifier) @namespace)
