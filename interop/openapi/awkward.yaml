# An API that does not exist. Its document has what is hardest to write as Rust and HCL.
openapi: 3.1.0
info:
  title: "Awkward \u202e*/ \"\n```\npanic!()\n```"
  version: "1"
servers:
  - url: https://{host}/{base}/v1
    variables:
      host: { default: api.example.invalid }
      base: { default: api }
components:
  securitySchemes:
    key: { type: apiKey, in: header, name: X-Api-Key }
  schemas:
    Names:
      description: "```rust\ncompile_error!(\"ran\");\n```\n\n    panic!()"
      required: [type, self, count, for, "a.b", "${file(\"x\")}", nested]
      properties:
        id: { type: integer, readOnly: true }
        type: { enum: ["\"; panic!() //", "${1 + 1}", "%{if true}", "\u202e", "__name__", 'a\'] }
        self: { type: string, description: "# heading <script> [a](b) \r fn main() {} \u2066" }
        count: { type: integer, exclusiveMinimum: 0, maximum: 9007199254740991, default: 0 }
        for: { type: boolean, description: "~~~\npanic!()\n~~~" }
        a.b: { type: string, pattern: '^\w{1,255}$' }
        '${file("x")}': { type: string, pattern: "(?<=no)lookbehind", maxLength: 3 }
        a_b: { type: [string, "null"], default: "x\"y" }
        aB: { type: number, minimum: 0.5, default: 1.5 }
        "名前": { type: string, format: uri }
        2fa: { type: integer, enum: [-1, 0, 1], default: -1 }
        routes: { type: string, format: date-time }
        uses: { type: string, format: uuid }
        renamed: { type: string, format: byte }
        gen: { type: string, format: ipv4 }
        crate: { type: string, format: hostname, description: "1. one - two + three" }
        timeouts: { type: array, minItems: 1, items: { type: array, items: { type: integer } } }
        provider: { type: string, format: password, writeOnly: true }
        "": { type: string }
        very_very_very_very_very_very_very_very_very_very_very_very_very_very_name:
          type: object
          writeOnly: true
          additionalProperties: { type: array, items: { $ref: "#/components/schemas/Rule" } }
        nested:
          required: [for, "null"]
          properties:
            for: { type: string }
            "null": { type: array, items: { $ref: "#/components/schemas/Rule" } }
            option: { properties: { a: { type: string, default: b } } }
            names_input: { properties: { a: { type: string } } }
            string: { properties: { self: { type: string } } }
            d: { properties: { a: { type: string } } }
        grid:
          type: array
          items: { type: array, items: { $ref: "#/components/schemas/Rule" } }
        tree: { $ref: "#/components/schemas/Tree" }
        pet: { $ref: "#/components/schemas/Pet" }
        anything: { default: [1] }
        either: { oneOf: [{ type: string }, { type: integer }] }
        dangling: { $ref: "#/components/schemas/Missing" }
        remote: { $ref: "https://example.invalid/other.yaml#/Thing" }
        circle: { $ref: "#/components/schemas/Circle" }
    Rule:
      required: [port]
      properties:
        port: { type: integer, minimum: 1024 }
        protocol: { enum: [tcp, udp], default: tcp }
        hits: { type: integer, readOnly: true }
        secret: { type: string, writeOnly: true }
    Tree:
      properties:
        label: { type: string }
        left: { $ref: "#/components/schemas/Tree" }
        children: { type: array, items: { $ref: "#/components/schemas/Tree" } }
    Pet:
      required: [kind]
      properties: { kind: { enum: [cat, dog] } }
      oneOf: [{ $ref: "#/components/schemas/Cat" }, { $ref: "#/components/schemas/Dog" }]
    Cat:
      allOf: [{ $ref: "#/components/schemas/Pet" }, { properties: { lives: { type: integer } } }]
    Dog:
      allOf: [{ $ref: "#/components/schemas/Pet" }, { properties: { breed: { type: string } } }]
    Circle: { $ref: "#/components/schemas/Circle" }
    Small:
      required: [name]
      properties:
        name: { type: string }
        note: { type: string }
        rule: { $ref: "#/components/schemas/Rule" }
x-parts:
  - &names { content: { application/json: { schema: { $ref: "#/components/schemas/Names" } } } }
  - &small { content: { application/json: { schema: { $ref: "#/components/schemas/Small" } } } }
  - &item
    get: { responses: { 200: *small } }
    put: { requestBody: *small, responses: { 201: *small } }
    delete: { responses: { 204: {} } }
paths:
  /names:
    post: { requestBody: *names, responses: { 201: *names } }
  /names/{id}:
    get: { responses: { 200: *names } }
    patch:
      requestBody:
        content:
          application/merge-patch+json: { schema: { $ref: "#/components/schemas/Names" } }
      responses: { 200: *names }
    delete: { responses: { 204: {} } }
  /secrets/{name}: *item
  /mains/{name}: *item
  /types/{name}: *item
  /types/{type}/selfs/{name}: *item
  /3d-models/{name}.json: *item
  /a1s/{name}/: *item
  /a10s/{name}: *item
  /a2s/{name}: *item
  /a_bs/{name}: *item
  /very_very_very_very_very_very_very_very_very_very_very_very_very_very_long/{name}: *item
  /../outside/{name}: *item
  '/quotes"/{name}': *item
  /keys:
    get:
      parameters: [{ name: offset, in: query, schema: { type: integer } }]
      responses:
        200:
          content:
            application/json:
              schema:
                properties:
                  items: { type: array, items: { $ref: "#/components/schemas/Small" } }
    post: { requestBody: *small, responses: { 201: *small } }
  /keys/{name}:
    delete: { responses: { 204: {} } }
