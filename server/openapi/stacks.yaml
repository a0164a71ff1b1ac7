paths:
  /stacks:
    post:
      operationId: resolveStacks
      summary: Resolve stacks whose addresses may lie in several builds
      description: Needs the scope `read`. A build that is missing costs only its own entries.
      parameters:
        - $ref: "#/components/parameters/Format"
        - $ref: "#/components/parameters/Context"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [stacks]
              properties:
                images: {type: array, items: {$ref: "#/components/schemas/Image"}}
                stacks: {type: array, items: {$ref: "#/components/schemas/Stack"}}
      responses:
        "200":
          description: The report
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
        default: {$ref: "#/components/responses/Problem"}
components:
  schemas:
    Image:
      type: object
      description: A build as one process had loaded it. With neither `load_bias` nor `base`, addresses are link-time ones.
      properties:
        build_id: {type: string}
        name: {type: string}
        load_bias: {$ref: "#/components/schemas/Address"}
        base: {$ref: "#/components/schemas/Address", description: Its lowest mapped address.}
        start: {$ref: "#/components/schemas/Address"}
        end: {$ref: "#/components/schemas/Address"}
        mappings:
          type: array
          description: Places the image by file offsets instead.
          items:
            type: object
            properties:
              start: {$ref: "#/components/schemas/Address"}
              end: {$ref: "#/components/schemas/Address"}
              offset: {type: integer}
              code: {type: boolean, description: It is known to be executable.}
              no_offset: {type: boolean}
        infer_base: {type: boolean, description: "Asks for the place at which the addresses fit, where nothing else gives it."}
        presumed: {type: boolean, description: Asks for the addresses to be checked against the build.}
        process: {type: integer, description: A stack is sought in the images of its own process.}
    Stack:
      type: object
      description: Has one of the lists, each innermost first but for `events`.
      properties:
        title: {type: string}
        weight: {type: integer}
        unit: {type: string}
        process: {type: integer}
        addresses:
          type: array
          description: Run-time addresses, the first exact and the rest return addresses.
          items: {$ref: "#/components/schemas/Address"}
        first_is_return: {type: boolean}
        frames:
          type: array
          description: Addresses of which more is known.
          items:
            type: object
            properties:
              address: {$ref: "#/components/schemas/Address"}
              role: {type: string, enum: [return, caller, moved, maybe_moved, either], description: "Without it, the address is exact."}
              image: {type: integer, description: "Its place in `images`, counted from 1."}
              link_address: {$ref: "#/components/schemas/Address"}
              file_offset: {type: integer}
              symbol: {type: object, properties: {name: {type: string}, offset: {type: integer}}}
              tail_call: {type: boolean}
              signal_frame: {type: boolean}
              known: {type: array, description: The answer unless a build has one., items: {$ref: "#/components/schemas/Frame"}}
        ghc_words: {type: array, items: {$ref: "#/components/schemas/Address"}}
        cost_centres: {type: array, items: {$ref: "#/components/schemas/Address"}}
        cost_centre_ids: {type: array, items: {type: integer}}
        ocaml_entries: {type: array, items: {type: integer}}
        events: {type: array, description: "A call history, oldest first."}
    Report:
      type: object
      required: [format, images, stacks]
      properties:
        format: {type: string}
        images:
          type: array
          items:
            allOf:
              - $ref: "#/components/schemas/Image"
              - properties:
                  found: {type: boolean}
                  status: {type: string}
                  matched_by: {type: string, enum: [build_id, name, only_program]}
                  fit: {type: string, enum: [good, unchecked, doubtful, wrong]}
                  base_inferred: {type: boolean}
                  entries: {type: integer, description: How many lie in it.}
                  candidates:
                    type: array
                    items:
                      type: object
                      properties:
                        build_id: {type: string}
                        names: {type: array, items: {type: string}}
                        label: {type: string}
        stacks: {type: array, items: {$ref: "#/components/schemas/Trace"}}
        warnings: {type: array, items: {type: string}}
    Trace:
      type: object
      required: [entries]
      properties:
        title: {type: string}
        weight: {type: integer}
        unit: {type: string}
        fingerprint: {type: string}
        first_own:
          type: object
          description: The first frame of the user's own code, each number counted from 0.
          properties: {entry: {type: integer}, frame: {type: integer}}
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        cycles:
          type: array
          items:
            type: object
            properties:
              start: {type: integer}
              length: {type: integer}
              repeats: {type: integer}
    Entry:
      allOf:
        - $ref: "#/components/schemas/Location"
        - properties:
            build_id: {type: string}
            image: {type: integer, description: "Its place in `images`, counted from 1."}
            tail_call: {type: boolean}
            signal_frame: {type: boolean}
            found_by: {type: string}
            line: {type: integer, description: "Where the report's text holds the frame, counted from 1."}
            word: {type: integer}
            size: {type: integer}
            frame_type: {type: string}
