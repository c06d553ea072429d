<?xml version="1.0"?>
<Order><ID>1001</ID><Item>GLOVES-M</Item><Quantity>40</Quantity></Order>
