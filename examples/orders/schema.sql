CREATE TABLE orders (
  id     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  mrn    text NOT NULL,
  family text NOT NULL,
  given  text,
  test   text NOT NULL,
  placed timestamp NOT NULL DEFAULT now(),
  sent   boolean NOT NULL DEFAULT false
);
CREATE INDEX ON orders (id) WHERE NOT sent;
