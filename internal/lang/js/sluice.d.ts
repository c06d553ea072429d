// What Sluice's scripts see. `sluice schema --types` prints this file; print it again after an upgrade.
// Scripts have nothing of a browser's or of Node's, so set "lib": ["es2022"] and "types": [] in jsconfig.json.

declare namespace Sluice {
  type Scalar = string | number | bigint | boolean
  /** Text, bytes, a message, a response, or an object or array, which is sent as JSON. */
  type Payload = string | Uint8Array | Message | Response | object
  type Format = "hl7" | "json" | "xml" | "csv" | "text" | "binary"
  type HashName = "md5" | "sha1" | "sha256" | "sha384" | "sha512"
  type Texts = {readonly [name: string]: string | undefined}

  interface Message {
    /** The first value at a path such as PID-3.1, $.order.id or /order/id, or "". */
    get(path: string): string
    /** Every value at a path. */
    getAll(path: string): string[]
    /** Writes a value, escaped, and adds what is missing on the way. Only JSON takes more than a scalar. */
    set(path: string, value: Scalar | object | null): void
    /** Takes out the HL7 segments of a name or pattern, or all that a JSON or XML path matches. */
    remove(path: string): void
    /** Adds HL7 segments at the end, one for each line, and gives the last. The text is not escaped. */
    append(text: string): Segment
    /** Adds XML, which is not escaped, within each element at a path, or a value to a JSON array. */
    append(path: string, addition: Scalar | object | null): void
    /** The whole payload. */
    text: string
    /** A JSON payload or a CSV row, parsed. */
    json: any
    /** A copy of the payload's bytes. */
    bytes: Uint8Array
    /** The parts of a multipart body, such as a form with files. Any other payload has none. */
    readonly parts: {name: string, filename: string, id: string, headers: Texts, body: Message}[]
    readonly meta: Meta
    /** The HL7 segments of a name or pattern, or all of them. */
    segments(name?: string): Segment[]
    /** Each HL7 segment of a name or pattern, with those that follow it up to the next. */
    groups(name: string): Segment[][]
    /** An HL7 value as it is written, with delimiters and escapes. */
    getRaw(path: string): string
    setRaw(path: string, text: string): void
    /** Replaces the payload with a new HL7 message of a type such as ADT^A04. */
    newHL7(type: string, values?: {[path: string]: Scalar | null}): void
  }

  /** Its paths start at the field, as in "3[2].1". */
  interface Segment {
    readonly name: string
    readonly text: string
    get(path: string | number): string
    getAll(path: string | number): string[]
    set(path: string | number, value: Scalar): void
    getRaw(path: string | number): string
    setRaw(path: string | number, text: string): void
    /** Adds segments, one for each line, and gives the last. The text is not escaped. */
    insertAfter(text: string): Segment
    /** Adds segments, one for each line, and gives the last. The text is not escaped. */
    insertBefore(text: string): Segment
    remove(): void
    toString(): string
  }

  /** A script may give any JSON value to a name that is not built in. */
  interface Meta {
    readonly channel: string
    readonly destination?: string
    readonly source: string
    readonly peer?: string
    readonly filename?: string
    readonly method?: string
    readonly param: Texts
    readonly query: Texts
    readonly header: Texts
    [name: string]: any
  }

  interface Response {
    /** An HTTP status, or an HL7 code such as "AE". */
    readonly status: number | string | undefined
    /** By their names, in any case. */
    readonly headers: Texts
    /** An ACK script may assign it. */
    text: string
    /** The body parsed, or undefined if it is not JSON. */
    readonly json: any
    readonly bytes: Uint8Array
    get(path: string): string
    getAll(path: string): string[]
  }

  /** How another delivery of the message has gone. */
  interface Delivery extends Response {
    readonly outcome: "delivered" | "filtered" | "failed" | "cancelled" | "queued"
    readonly error: string
    readonly meta: {readonly [name: string]: any}
  }

  /** null leaves a parameter or a header out, and undefined is an error. */
  interface RequestOptions {
    query?: {[name: string]: Scalar | Scalar[] | null}
    headers?: {[name: string]: Scalar | null}
  }

  type SQLValue = Scalar | Date | Uint8Array | object | null

  interface SQLResource {
    /** Gives the rows. The values are bound to the ? of the statement. */
    query(sql: string, ...values: SQLValue[]): {[column: string]: any}[]
    /** Gives the count of rows. */
    execute(sql: string, ...values: SQLValue[]): number
  }

  interface HTTPResource {
    get(path: string, options?: RequestOptions): Response
    post(path: string, body?: Payload | null, options?: RequestOptions): Response
    request(request: RequestOptions & {method?: string, path?: string, body?: Payload | null}): Response
  }

  interface MLLPResource {
    send(message: Payload): Response
  }

  interface ChannelResource {
    send(payload: Payload, meta?: object): Response
  }

  /** A file, sftp, ftp or s3 resource. */
  interface FileResource {
    /** Gives null if there is no such file. */
    read(name: string): string | null
    read(name: string, options: {bytes: true}): Uint8Array | null
    write(name: string, data: Payload): void
    list(subfolder?: string): string[]
    remove(name: string): void
  }

  interface StateResource {
    /** Gives undefined if the key has no value. */
    get(key: Scalar): any
    /** A ttl is a time such as "24h", or milliseconds. */
    set(key: Scalar, value: Scalar | object | null, options?: {ttl?: string | number}): void
    delete(key: Scalar): void
  }

  /** To state your resources' kinds, add to this in a file of your own: declare namespace Sluice { interface Resources { mpi: SQLResource } } */
  interface Resources {
    readonly [name: string]: any
  }

  /** What a reply script may return, besides a string, ack(code), null and nothing. */
  interface Answer {
    status?: number
    headers?: {[name: string]: Scalar | null}
    body?: Payload | null
  }
}

/** The message. A filter and an ACK script can change only its meta. */
declare var msg: Sluice.Message
/** The configuration's vars. */
declare const vars: Sluice.Texts
/** Finds a key in one of the configuration's tables. */
declare function lookup(table: string, key: Sluice.Scalar | null | undefined, column?: string): string | undefined

/** The resources that are listed in uses. */
declare const resources: Sluice.Resources
/** The deliveries that are listed in after or reply_after. */
declare const responses: {readonly [destination: string]: Sluice.Delivery}
/** In an ACK script, the receiver's reply. What is assigned to it is the reply that later scripts see. */
declare var response: Sluice.Response

/** Ends the script, and refuses the message. */
declare function reject(reason?: unknown): never
/** Ends the script, and has the attempt tried again. */
declare function throwSendError(reason?: unknown): never
/** In an ACK script. */
declare const qie: {
  throwSendError(reason?: unknown): never
}
/** In a channel's transform, sends the payloads in place of the message. */
declare function split(payloads: Sluice.Payload[]): void
/** Makes a new message for another channel. */
declare function emit(channel: string, payload: Sluice.Payload, meta?: object): void

/** In a reply script, an HL7 acknowledgement to return. */
declare function ack(code: "AA" | "AE" | "AR" | "CA" | "CE" | "CR", text?: string): object
/** In a reply script, what became of the message. */
declare const outcome: "accepted" | "filtered" | "rejected" | "failed"
/** In a reply script, why the message was rejected or has failed. */
declare const error: string

/** What is printed is kept with the delivery. */
declare const console: {
  log(...values: unknown[]): void
  info(...values: unknown[]): void
  debug(...values: unknown[]): void
  warn(...values: unknown[]): void
  error(...values: unknown[]): void
}

/** Gives a second message, which any script may change. */
declare function parse(text: Sluice.Payload, format?: Sluice.Format): Sluice.Message

declare const dates: {
  /** With no pattern, it reads HL7 and ISO 8601 times. Empty text gives null. */
  parse(text: string | null, pattern?: string | null, zone?: string): Date | null
  /** A pattern is like yyyy-MM-dd HH:mm:ss, and a zone like Europe/Oslo. */
  format(date: Date | number | string | null, pattern: string, zone?: string): string
}

/** Gives a random UUID. */
declare function uuid(): string
/** Gives Base64. Each character of a string stands for one byte. */
declare function btoa(data: string | Uint8Array): string
/** Reads Base64, and gives one character for each byte. */
declare function atob(text: string): string

declare class TextEncoder {
  readonly encoding: "utf-8"
  encode(text: string): Uint8Array
}

declare class TextDecoder {
  constructor(charset?: string, options?: {fatal?: boolean})
  readonly encoding: string
  decode(bytes: Uint8Array | ArrayBuffer): string
}

/** Gives a digest, in hexadecimal by default. A string counts as UTF-8. */
declare function hash(name: Sluice.HashName, data: string | Uint8Array, form?: "hex" | "base64" | "base64url"): string
declare function hash(name: Sluice.HashName, data: string | Uint8Array, form: "bytes"): Uint8Array
/** Gives a keyed digest, in hexadecimal by default. */
declare function hmac(name: Sluice.HashName, key: string | Uint8Array, data: string | Uint8Array, form?: "hex" | "base64" | "base64url"): string
declare function hmac(name: Sluice.HashName, key: string | Uint8Array, data: string | Uint8Array, form: "bytes"): Uint8Array
