openapi: 3.1.0
info:
  title: rankloop host
  version: 0.1.0
  description: Pages, events and scores. rank.md, search.md and hosts.md explain the behaviour.
servers:
  - url: http://127.0.0.1:8080
# A host asks for the token only if it was started with RANKLOOP_TOKEN.
security: [{}, {token: []}]

paths:
  /rank:
    post:
      operationId: rank
      summary: Rank and log the candidates of the caller's own search engine, and return a page
      parameters: [{$ref: "#/components/parameters/SimulatedTime"}]
      requestBody:
        required: true
        description: Up to 16 MiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Rank"}
            example:
              id: q1
              guest: g1
              context: {query: desk lamp}
              page_size: 16
              candidates: [{listing: a7, score: 12.3, values: {price: 40}}, {listing: b2}]
      responses:
        "200":
          description: The page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
        "400": {$ref: "#/components/responses/Wrong"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/CrossSite"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /search:
    post:
      operationId: search
      summary: Retrieve, score and log one search, and return a page
      parameters: [{$ref: "#/components/parameters/SimulatedTime"}]
      requestBody:
        required: true
        description: Up to 64 KiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Search"}
            example:
              guest: g1
              city: Lisbon
              check_in: "2026-03-10"
              check_out: "2026-03-12"
              guests: 2
              filters: {room_type: [home], price: {min: 10, max: 200}}
              context: {device: phone}
      responses:
        "200":
          description: The page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}
        "400": {$ref: "#/components/responses/Wrong"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/CrossSite"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /events:
    post:
      operationId: sendEvents
      summary: Log clicks, views, bookings and cancellations, all or none
      parameters: [{$ref: "#/components/parameters/SimulatedTime"}]
      requestBody:
        required: true
        description: Up to 4 MiB.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Events"}
            example:
              events:
                - {id: e1, guest: g1, click: {search: q1, listing: h1}}
                - {id: e2, guest: g1, view: {search: q1, listing: h1, seconds: 42.5}}
                - {id: e3, guest: g1, booking: {search: q1, listing: h1, price: 120}}
                - {id: e4, time: "2025-03-04T10:00:00Z", cancellation: {booking: e0}}
      responses:
        "200":
          description: The events are on the host's disk.
          content:
            application/json:
              schema:
                type: object
                required: [accepted]
                properties: {accepted: {type: integer}}
        "400": {$ref: "#/components/responses/Wrong"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/CrossSite"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /flush:
    post:
      operationId: flush
      summary: Ship all that this host has spooled
      responses:
        "200":
          description: It is in the store.
          content:
            application/json:
              schema:
                type: object
                required: [flushed]
                properties: {flushed: {type: boolean}}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/CrossSite"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /score:
    post:
      operationId: score
      summary: Score candidates that the caller retrieved; nothing is logged
      requestBody:
        required: true
        description: Up to 16 MiB, or 4 MiB while the live model has co-view vectors.
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Rows"}
            example:
              rows: [{price: 120, country: BR}, {price: null}]
      responses:
        "200":
          description: One score a row. A higher score ranks first.
          content:
            application/json:
              schema:
                type: object
                required: [model, scores]
                properties:
                  model: {type: string}
                  scores: {type: array, items: {type: number}}
                  absent:
                    description: The model's features that no row had.
                    type: array
                    items: {type: string}
                  unknown:
                    description: The features most of whose values in this request the model does not know.
                    type: array
                    items: {type: string}
        "400": {$ref: "#/components/responses/Wrong"}
        "401": {$ref: "#/components/responses/NoToken"}
        "403": {$ref: "#/components/responses/CrossSite"}
        "408": {$ref: "#/components/responses/TooSlow"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /similar/{listing}:
    get:
      operationId: similar
      summary: The listings of the same city that are closest by the live model's co-view vectors
      parameters: [{name: listing, in: path, required: true, schema: {type: string}, example: a}]
      responses:
        "200":
          description: The closest first. None if the listing has no vector and none is like it.
          content:
            application/json:
              schema:
                type: object
                required: [listing, model, similar]
                properties:
                  listing: {type: string}
                  model: {type: string}
                  similar:
                    type: array
                    maxItems: 12
                    items:
                      type: object
                      required: [listing, similarity]
                      properties: {listing: {type: string}, similarity: {type: number}}
        "401": {$ref: "#/components/responses/NoToken"}
        "404":
          description: The snapshot has no such listing, or the live model has no vectors.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "503": {$ref: "#/components/responses/Unavailable"}

  /health:
    get:
      operationId: health
      summary: What this host serves
      security: []
      responses:
        "200":
          description: It has a model or a formula.
          content:
            application/json:
              schema:
                type: object
                required: [model]
                properties:
                  model: {type: string}
                  snapshot: {type: string}
                  experiment: {type: string}
        "503": {$ref: "#/components/responses/Unavailable"}

  /ready:
    get:
      operationId: ready
      summary: Whether this host can serve /rank, which needs no model
      security: []
      responses:
        "200":
          description: It has looked at the store, and loaded what it could.
          content:
            application/json:
              schema:
                type: object
                required: [model, revision]
                properties:
                  model: {type: string, description: 'The live model, or "engine".'}
                  snapshot: {type: string}
                  experiment: {type: string}
                  revision: {type: integer, description: "Of the pointer that it follows, or 0."}
        "503": {$ref: "#/components/responses/Unavailable"}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      responses:
        "200":
          description: Prometheus text.
          content: {text/plain: {schema: {type: string}}}
        "401": {$ref: "#/components/responses/NoToken"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    SimulatedTime:
      name: Simulated-Time
      in: header
      description: The request's time. Refused unless the host was started with --simulated-clock.
      schema: {type: string, format: date-time}

  responses:
    Wrong:
      description: The request is wrong. The error names the field.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NoToken:
      description: The token is absent or wrong.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    CrossSite:
      description: A browser sent the request for a page of another site.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooSlow:
      description: The body took more than 10 seconds to arrive.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The request is past a limit, which the error states, or cannot fit in the host's memory.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unavailable:
      description: >-
        The host is not ready, is overloaded or stopping, or cannot write. Try again after
        Retry-After seconds, or try another host.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error:
      type: object
      required: [error]
      properties: {error: {type: string}}

    Text: {type: string, maxLength: 256}

    Id:
      description: Its spellings are one id, as values.md says, so 7, "7" and "7.0" are the same.
      type: [string, number]
      maxLength: 256

    Values:
      type: object
      additionalProperties: {type: [number, string, boolean, "null"]}

    Row:
      description: An array is for a list column only.
      type: object
      additionalProperties:
        type: [number, string, boolean, "null", array]
        items: {type: [number, string, boolean, "null"]}

    Rows:
      type: object
      required: [rows]
      properties:
        rows: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Row"}}
        guest:
          description: Whose clicks a model with affinities or vectors looks up.
          $ref: "#/components/schemas/Id"
        history:
          description: The guest's listings, in place of those that the host keeps.
          type: object
          additionalProperties: false
          properties:
            clicked: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Id"}}
            skipped: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Id"}}

    Rank:
      type: object
      additionalProperties: false
      required: [candidates]
      properties:
        id:
          $ref: "#/components/schemas/Id"
          description: Unique. A retry with the same id gets the same page. By default a new one.
        guest: {$ref: "#/components/schemas/Id"}
        context:
          $ref: "#/components/schemas/Row"
          description: The values that all candidates share, such as the query.
          maxProperties: 64
        candidates:
          description: Best first. Of two with the same listing, the first is kept.
          type: array
          maxItems: 10000
          items:
            type: object
            additionalProperties: false
            required: [listing]
            properties:
              listing: {$ref: "#/components/schemas/Id"}
              score: {type: [number, "null"], description: The engine's own score.}
              values: {$ref: "#/components/schemas/Row", maxProperties: 2000}
        page_size: {type: integer, minimum: 1, maximum: 1000, description: By default the config's.}
        page: {type: integer, minimum: 1, maximum: 1000, default: 1}
        values: {type: boolean, default: false, description: Whether results carry their values.}
        ranker:
          description: Previews a ranker. The search is not randomised, split or logged.
          type: string
          enum: [engine, live]
        fallback:
          description: The caller has shown its own order. The log gets that in place of this id's page.
          type: boolean
          default: false

    Search:
      type: object
      additionalProperties: false
      required: [check_in, check_out]
      anyOf: [{required: [city]}, {required: [bounds]}]
      properties:
        id:
          $ref: "#/components/schemas/Id"
          description: Unique. A retry with the same id gets the same page. By default a new one.
        guest: {$ref: "#/components/schemas/Id"}
        city: {$ref: "#/components/schemas/Text"}
        bounds:
          description: A west that is greater than the east crosses the antimeridian.
          type: object
          additionalProperties: false
          required: [north, south, east, west]
          properties:
            north: {type: number, minimum: -90, maximum: 90}
            south: {type: number, minimum: -90, maximum: 90}
            east: {type: number, minimum: -180, maximum: 180}
            west: {type: number, minimum: -180, maximum: 180}
        check_in: {type: string, format: date}
        check_out: {type: string, format: date, description: 1 to 365 nights after check_in.}
        guests: {type: integer, minimum: 1, maximum: 1000, default: 1}
        filters:
          description: By the name of a snapshot's column.
          type: object
          maxProperties: 32
          additionalProperties: {$ref: "#/components/schemas/Filter"}
        context:
          $ref: "#/components/schemas/Values"
          description: More values for the log and the model.
          maxProperties: 64
        page: {type: integer, minimum: 1, maximum: 1000, default: 1}
        values: {type: boolean, default: true, description: Whether results carry their values.}
        ranker:
          description: Previews a ranker. The search is not randomised, split or logged.
          type: string
          enum: [formula, live]

    Filter:
      oneOf:
        - {type: array, maxItems: 256, items: {type: [number, string, boolean]}}
        - type: object
          additionalProperties: false
          properties: {min: {type: number}, max: {type: number}}

    Page:
      type: object
      required: [search, model, found, randomised, results]
      properties:
        search: {type: string, description: The id that events refer to.}
        model: {type: string, description: 'A version, "formula", or "engine" for the order sent.'}
        snapshot: {type: string}
        found: {type: integer, maximum: 50000, description: The candidates on all pages.}
        randomised: {type: boolean}
        results:
          type: array
          items:
            type: object
            required: [listing, position]
            properties:
              listing: {type: string}
              position: {type: integer, minimum: 1, description: It runs on from page to page.}
              score: {type: number, description: Absent for the engine if none was sent.}
              price: {type: number, description: "A night of this stay, if Smart Pricing set it."}
              values: {$ref: "#/components/schemas/Values"}
        absent:
          description: The model's features that neither a candidate nor the request had.
          type: array
          items: {type: string}
        unreadable:
          description: The numeric features for which some text was no number, and so was missing.
          type: array
          items: {type: string}
        logged: {type: boolean, const: false, description: The search may be absent from the log.}

    Events:
      type: object
      additionalProperties: false
      required: [events]
      properties:
        events: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Event"}}

    Event:
      description: A rankloop.Event of events.proto, of any kind but a search.
      type: object
      additionalProperties: false
      required: [id]
      oneOf:
        - required: [click]
        - required: [view]
        - required: [booking]
        - required: [cancellation]
      properties:
        format: {type: integer, const: 1}
        id: {$ref: "#/components/schemas/Id"}
        time: {type: string, format: date-time, description: By default the request's time.}
        guest: {$ref: "#/components/schemas/Id"}
        click:
          type: object
          additionalProperties: false
          required: [search, listing]
          properties:
            search: {$ref: "#/components/schemas/Id"}
            listing: {$ref: "#/components/schemas/Id"}
            action:
              type: string
              description: Such as `add_to_cart`, which `metric.grades` may grade above a click.
        view:
          type: object
          additionalProperties: false
          required: [search, listing]
          properties:
            search: {$ref: "#/components/schemas/Id"}
            listing: {$ref: "#/components/schemas/Id"}
            seconds: {type: number, minimum: 0}
        booking:
          description: It needs its search, or the event's guest.
          type: object
          additionalProperties: false
          required: [listing]
          properties:
            search: {$ref: "#/components/schemas/Id"}
            listing: {$ref: "#/components/schemas/Id"}
            price: {type: number, minimum: 0}
        cancellation:
          type: object
          additionalProperties: false
          required: [booking]
          properties:
            booking: {$ref: "#/components/schemas/Id"}
