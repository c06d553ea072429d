CREATE TABLE census (
  night date NOT NULL,
  mrn   text NOT NULL,
  name  text NOT NULL,
  ward  text,
  PRIMARY KEY (night, mrn)
);
