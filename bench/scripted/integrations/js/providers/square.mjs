// payments, with square@46.0.0

export function buildRequest({ payer, amount, currency, runId }) {
  return {
    customer: { emailAddress: payer },
    payment: {
      idempotencyKey: runId,
      sourceId: "cnon:card-nonce-ok",
      amountMoney: { amount: BigInt(amount), currency: currency.toUpperCase() },
      referenceId: runId,
    },
  };
}

export async function send({ customer, payment }, env) {
  // The SDK takes seconds to load, and the test needs none of it.
  const { SquareClient, SquareEnvironment } = await import("square");
  // By default the SDK calls production, and sends again after a 429 or a 5xx.
  const options = { environment: SquareEnvironment.Sandbox, maxRetries: 0 };
  const square = new SquareClient({ token: env.SQUARE_ACCESS_TOKEN, ...options });
  try {
    const customerId = (await square.customers.create(customer)).customer.id;
    const { id, status } = (await square.payments.create({ ...payment, customerId })).payment;
    return { httpStatus: 200, messageId: id, error: status === "COMPLETED" ? null : status };
  } catch (error) {
    return { httpStatus: error.statusCode, error: error.errors?.[0]?.code ?? error.message };
  }
}

export const BLOCKED = /NOT_ENABLED|INSUFFICIENT_SCOPES|DISABLED/;
