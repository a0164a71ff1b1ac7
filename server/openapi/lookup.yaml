paths:
  /builds/{id}/addresses/{address}:
    get:
      operationId: getAddress
      summary: Resolve one address
      description: Needs the scope `read`.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - {name: address, in: path, required: true, description: "Hex digits, `0x` optional.", schema: {type: string}}
        - {name: return_address, in: query, description: Resolve the call before the address., schema: {type: boolean}}
        - {name: load_bias, in: query, description: Taken off the address., schema: {type: string}}
        - $ref: "#/components/parameters/Context"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: The location
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Location"}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{id}/resolve:
    post:
      operationId: resolve
      summary: Resolve many addresses of one build
      description: Needs the scope `read`.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - $ref: "#/components/parameters/Context"
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [addresses]
              properties:
                addresses: {type: array, items: {$ref: "#/components/schemas/Address"}}
                return_addresses: {type: boolean, description: Resolve the call before each address.}
                load_bias: {$ref: "#/components/schemas/Address"}
      responses:
        "200":
          description: A location for each address, in order
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results: {type: array, items: {$ref: "#/components/schemas/Location"}}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{id}/symbols:
    get:
      operationId: searchSymbols
      summary: Search a build by name, module, file or type
      description: Needs the scope `read`.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - {name: q, in: query, description: "Words that must all occur. `name:`, `symbol:`, `module:`, `file:` or `type:` ties one to a field.", schema: {type: string}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: module, in: query, schema: {type: string}}
        - {name: file, in: query, schema: {type: string}}
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: A page of symbols
          content:
            application/json:
              schema:
                type: object
                required: [symbols]
                properties:
                  symbols:
                    type: array
                    items:
                      allOf:
                        - $ref: "#/components/schemas/Frame"
                        - properties:
                            address: {type: string}
                            size: {type: integer}
                  total: {type: integer}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Address:
      type: [string, integer]
      description: A string is hex digits with an optional `0x`; an integer is taken exactly.
    Location:
      type: object
      required: [address, status]
      properties:
        address: {type: string}
        status: {type: string, enum: [ok, not_found, no_tables, unknown_build, indexing, unmapped]}
        frames: {type: array, description: From the most inlined outward., items: {$ref: "#/components/schemas/Frame"}}
        inexact: {type: boolean, description: The frames describe the nearest key below the address.}
        hint: {type: string, description: What would give a better answer.}
    Frame:
      type: object
      properties:
        name: {type: string}
        symbol: {type: string}
        module: {type: string}
        package: {type: string}
        type: {type: string}
        kind: {type: string}
        span: {$ref: "#/components/schemas/Span"}
        inlined: {type: boolean}
        origin: {type: string, description: Which table answered.}
        aliases: {type: array, description: Other names of the same bytes., items: {type: string}}
        source:
          type: object
          properties:
            first_line: {type: integer}
            lines: {type: array, items: {type: string}}
    Span:
      type: object
      description: Lines and columns count from 1, and the end is inclusive.
      properties:
        file: {type: string}
        line: {type: integer}
        column: {type: integer}
        end_line: {type: integer}
        end_column: {type: integer}
