paths:
  /tokens:
    post:
      operationId: createToken
      summary: Create a token
      description: Needs the scope `admin`.
      parameters:
        - $ref: "#/components/parameters/Format"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name]
              properties:
                name: {type: string}
                scope: {type: string, enum: [upload, read, admin], default: read}
      responses:
        "201":
          description: The token with its secret, which is never shown again
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listTokens
      summary: List tokens
      description: Needs the scope `admin`.
      parameters:
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: Every token, by name
          content:
            application/json:
              schema:
                type: object
                required: [tokens]
                properties:
                  tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        default: {$ref: "#/components/responses/Problem"}
  /tokens/{name}:
    delete:
      operationId: revokeToken
      summary: Revoke a token
      description: Needs the scope `admin`.
      parameters:
        - {name: name, in: path, required: true, schema: {type: string}}
      responses:
        "204": {description: Revoked}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Token:
      type: object
      required: [name, scope, created_at]
      properties:
        name: {type: string}
        scope: {type: string, enum: [upload, read, admin]}
        created_at: {type: string, format: date-time}
        token: {type: string}
