paths:
  /builds:
    get:
      operationId: listBuilds
      summary: List builds, newest first
      description: Needs the scope `read`.
      parameters:
        - $ref: "#/components/parameters/Project"
        - $ref: "#/components/parameters/Version"
        - $ref: "#/components/parameters/Commit"
        - {name: name, in: query, description: "A SONAME, or a file's name with or without `.debug`.", schema: {type: string}}
        - {name: q, in: query, description: "A part of the name, or the start of the ID.", schema: {type: string}}
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: A page of builds
          content:
            application/json:
              schema:
                type: object
                required: [builds]
                properties:
                  builds: {type: array, items: {$ref: "#/components/schemas/Build"}}
                  next: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /builds/{id}:
    get:
      operationId: getBuild
      summary: Show a build
      description: Needs the scope `read` or `upload`.
      parameters:
        - $ref: "#/components/parameters/BuildID"
        - $ref: "#/components/parameters/Format"
      responses:
        "200":
          description: The build
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Build"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteBuild
      summary: Delete a build, its index and its files
      description: Needs the scope `admin`.
      parameters:
        - $ref: "#/components/parameters/BuildID"
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
components:
  parameters:
    BuildID:
      {name: id, in: path, required: true, description: A build ID or an alias of it., schema: {type: string}}
    Project: {name: project, in: query, schema: {type: string, maxLength: 255}}
    Version: {name: version, in: query, schema: {type: string, maxLength: 255}}
    Commit: {name: commit, in: query, schema: {type: string, maxLength: 255}}
  schemas:
    Build:
      type: object
      required: [build_id, state, name, created_at, last_used_at]
      properties:
        build_id: {type: string}
        state: {type: string, enum: [indexing, ready, failed]}
        error: {type: string, description: Why the build failed.}
        name: {type: string}
        soname: {type: string}
        format: {type: string}
        architecture: {type: string}
        labels: {type: array, description: The 50 newest., items: {$ref: "#/components/schemas/Labels"}}
        artifacts: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
        rejected: {type: array, description: Files that failed indexing., items: {$ref: "#/components/schemas/Artifact"}}
        tables: {type: array, items: {type: string}}
        hints: {type: array, items: {type: string}}
        lines: {type: boolean, description: Some address has a source line.}
        frame_pointers: {type: boolean}
        index_size: {type: integer}
        pinned: {type: boolean, description: Retention keeps it.}
        created_at: {type: string, format: date-time}
        last_used_at: {type: string, format: date-time}
    Labels:
      type: object
      properties:
        project: {type: string}
        version: {type: string}
        commit: {type: string}
    Artifact:
      type: object
      required: [name, sha256, size, uploaded_at]
      properties:
        name: {type: string}
        sha256: {type: string}
        size: {type: integer}
        executable: {type: boolean}
        debug_info: {type: boolean}
        error: {type: string}
        uploaded_at: {type: string, format: date-time}
