paths:
  /builds/{id}/pin:
    put:
      operationId: pinBuild
      summary: Keep a build from retention
      description: Needs the scope `admin`.
      parameters: [{$ref: "#/components/parameters/BuildID"}]
      responses:
        "204": {description: Pinned}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: unpinBuild
      summary: Let retention delete a build again
      description: Needs the scope `admin`.
      parameters: [{$ref: "#/components/parameters/BuildID"}]
      responses:
        "204": {description: Not pinned}
        default: {$ref: "#/components/responses/Problem"}
  /prune:
    post:
      operationId: prune
      summary: Delete the next hundred builds that were not used for a while
      description: Needs the scope `admin`. Call it again with `next` until there is none.
      parameters:
        - {name: unused_for, in: query, description: "An age such as 90d. Without it, the server's retention.", schema: {type: string}}
        - $ref: "#/components/parameters/DryRun"
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: The builds that were deleted, or would be
          content:
            application/json:
              schema:
                type: object
                required: [builds]
                properties:
                  builds:
                    type: array
                    items:
                      type: object
                      properties:
                        build_id: {type: string}
                        name: {type: string}
                        last_used_at: {type: string, format: date-time}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /verify:
    post:
      operationId: verify
      summary: Check the next part of the store, and rebuild bad indexes
      description: Needs the scope `admin`. Call it again with `next` until there is none.
      parameters:
        - $ref: "#/components/parameters/DryRun"
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: What was checked and found
          content:
            application/json:
              schema:
                type: object
                required: [checked, faults]
                properties:
                  checked: {type: object, description: A count for each kind., additionalProperties: {type: integer}}
                  faults:
                    type: array
                    items:
                      type: object
                      properties:
                        kind: {type: string, enum: [original, source, index, report]}
                        id: {type: string}
                        detail: {type: string}
                        rebuilding: {type: boolean}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /records:
    get:
      operationId: getRecords
      summary: Read what the server holds beside files and indexes
      description: Needs the scope `admin`. Call it again with `next` until there is none; a page may be empty.
      parameters: [{$ref: "#/components/parameters/After"}]
      responses:
        "200":
          description: A page of records
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Records"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putRecords
      summary: Add another server's records
      description: Needs the scope `admin`. Upload the builds' files first.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Records"}
      responses:
        "200":
          description: The hashes of the sources that are still to be sent
          content:
            application/json:
              schema: {type: object, properties: {wanted: {type: array, items: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /objects/{kind}/{sha256}:
    get:
      operationId: getObject
      summary: Read a stored file, without counting as a use of its build
      description: Needs the scope `admin`.
      parameters:
        - {name: kind, in: path, required: true, schema: {type: string, enum: [original, source]}}
        - {name: sha256, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: The file, content: {application/octet-stream: {}}}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    DryRun: {name: dry_run, in: query, description: Change nothing., schema: {type: boolean}}
  schemas:
    Records:
      type: object
      description: For `wherefrom copy`. Pass the items on as they came.
      properties:
        builds: {type: array, items: {type: object}}
        reports: {type: array, items: {type: object}}
        tokens: {type: array, items: {type: object}}
        next: {type: string}
